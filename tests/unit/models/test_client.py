"""Where `Client.run` can be called, what stops it, and the back ends that it finds."""

import asyncio
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardsmith import InputError, RunInterrupted
from rewardsmith.errors import CheckFailed
from rewardsmith.models import backends, estimates, rewards
from rewardsmith.models.asking import Ask, ask, counting_tokens, gather
from rewardsmith.models.client import Client
from rewardsmith.models.encoders import ENGLISH, encoder
from rewardsmith.models.protocols import ChatBackend, Reply
from rewardsmith.models.remote.failures import RequestFailed
from rewardsmith.models.rewards import RewardBackend
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.models import SCHEMES, ChatModel, Endpoint
from rewardsmith.schemas.rewards import RewardSpec
from rewardsmith.subsets import user_calls
from tests.support.asking import asked

LOCAL = ChatModel(model="hf:a/b")


async def said(prompt, model=LOCAL):
    return (await ask(Ask(model, prompt, "test"))).text


def in_a_notebook(work):
    async def cell():
        return work()

    # As a kernel does, this leaves Ctrl-C to raise KeyboardInterrupt.
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(cell())
    finally:
        loop.close()


def in_a_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def in_a_script(work):
    return work()


@pytest.mark.parametrize("place", [in_a_script, in_a_notebook, in_a_thread])
def test_models_answer_anywhere_and_inside_one_another(tmp_path, model, encoders, server, place):
    client, served = Client(str(tmp_path)), ChatModel(model=f"openai:m@{server.url}")
    model.script, server.script = lambda request: request.prompt + "l", lambda s: s.prompt + "s"

    async def outer():
        (inner, _), _ = client.run([said(await said("a")), said("b", served)])
        return await said(inner, served), encoder(ENGLISH).encode([inner]).shape

    assert place(lambda: client.run([outer()])[0]) == [("alls", (1, 384))]


@pytest.mark.parametrize("place", [in_a_script, in_a_notebook])
def test_a_users_verifier_may_use_signals_and_a_loop_of_its_own(tmp_path, place):
    def verify():
        signal.signal(signal.SIGALRM, signal.getsignal(signal.SIGALRM))  # only in the main thread
        return asyncio.run(asyncio.sleep(0, True))

    async def label():
        verdict = user_calls.verdict("mine:verify", verify)
        await asyncio.sleep(0)
        return verdict

    assert place(lambda: Client(str(tmp_path)).run([label()])[0]) == [True]


@pytest.mark.parametrize("place", [in_a_script, in_a_notebook])
def test_ctrl_c_stops_a_run_at_once_and_keeps_even_the_reply_in_flight(ask, server, place):
    released, prompts = threading.Event(), [str(number) for number in range(9)]
    main = threading.main_thread().ident

    def script(seen):
        if seen.prompt == "3":
            while sys._current_frames()[main].f_code.co_name != "select":  # it is still sending
                released.wait(0.01)
            signal.pthread_kill(main, signal.SIGINT)
            released.wait(20)
        return "ok"

    server.script = script
    with pytest.raises(KeyboardInterrupt):
        place(lambda: ask(prompts, endpoint={"concurrency": 1}))
    assert not server.seen[-1].ended
    server.script = lambda _: "ok"
    released.set()
    for thread in threading.enumerate():
        if thread.name.endswith("(_clean_up)"):
            thread.join(20)

    assert (ask(prompts)[1], len(server.seen)) == (5, 9)


@pytest.mark.parametrize("place", [in_a_script, in_a_notebook])
def test_ctrl_c_stops_a_model_in_this_process(tmp_path, model, place):
    stopped = threading.Event()

    def script(request):
        if len(model.requests) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while not stopped.wait(0.01):
                pass
        return "ok"

    model.script = script
    with pytest.raises(KeyboardInterrupt):
        place(lambda: asked(tmp_path, "hf:a/b", map(str, range(50))))
    stopped.set()
    asked(tmp_path, "hf:a/b", ["another"])  # it waits for the model to be free

    assert len(model.requests) < 8


def test_a_batch_holds_every_question_however_deep_or_late_it_is_asked(tmp_path, server):
    batches, served = [], ChatModel(model=f"openai:m@{server.url}")

    class Echo(ChatBackend):
        async def generate(self, requests):
            batches.append(len(requests))
            for position, request in enumerate(requests):
                yield position, Reply(request.prompt, "stop", 2, 3, "")

    async def nested(depth, prompt):
        return (await gather([nested(depth - 1, prompt)]))[0] if depth else await said(prompt)

    async def twice(depth):
        if depth % 2:
            await said(str(depth), served)
        return await nested(depth, await nested(depth, str(depth)) + "!")

    with backends.using(chat=Echo):
        results, _ = Client(str(tmp_path)).run(map(twice, range(12)))
        counted, _ = Client(str(tmp_path)).run([counting_tokens(twice(4))])

    assert (results, batches) == ([f"{depth}!" for depth in range(12)], [12, 12])
    assert counted == [("4!", 10)]


def test_an_error_in_a_coroutine_stops_new_calls_and_keeps_those_in_flight(tmp_path, ask, server):
    served, failed = ChatModel(model=f"openai:m@{server.url}"), threading.Event()
    prompts, slots = [str(number) for number in range(60)], Endpoint(url=server.url).concurrency
    server.script = lambda seen: str(seen is server.seen[0] or failed.wait(60))

    async def work(prompt):
        await said(prompt, served)
        while len(server.seen) <= slots:  # until every slot holds a call that the server keeps
            await asyncio.sleep(0.01)
        asyncio.get_running_loop().call_later(0.1, failed.set)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Client(str(tmp_path)).run(map(work, prompts))
    assert len(server.seen) == 1 + slots

    ask(prompts)
    assert len(server.seen) == 60


def test_an_error_during_a_batch_is_the_one_that_is_raised_and_ends_the_batch(tmp_path, model):
    async def verify():
        while not model.requests:
            await asyncio.sleep(0)
        raise ZeroDivisionError

    prompts = [str(number) for number in range(50)]
    with pytest.raises(ZeroDivisionError):
        Client(str(tmp_path)).run([verify(), *map(said, prompts)])
    assert len(model.requests) < 20

    asked(tmp_path, LOCAL.model, prompts)
    assert len(model.requests) == 50


def test_a_fault_does_not_wait_for_a_rate_limit(tmp_path, server):
    async def work(served):
        await said("first", served)
        raise ZeroDivisionError

    served = ChatModel(model=f"openai:m@{server.url}")
    slow = Endpoint(url=server.url, tokens_per_minute=1)
    with pytest.raises(ZeroDivisionError):
        Client(str(tmp_path), endpoints=(slow,)).run([work(served), said("second", served)])
    assert len(server.seen) == 1


def test_a_coroutine_that_holds_up_the_loop_makes_no_request_time_out(tmp_path, server):
    served = ChatModel(model=f"openai:m@{server.url}")
    server.script, server.latency = lambda _: "ok", 0.05

    async def verify():
        while not server.seen:
            await asyncio.sleep(0)
        time.sleep(1.2)

    client = Client(str(tmp_path), endpoints=(Endpoint(url=server.url, timeout=1),))

    assert client.run([said("p", served), verify()])[0][0] == "ok"
    assert len(server.seen) == 1


def test_a_proxy_carries_requests_for_other_hosts_with_its_login(tmp_path, server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"me:p%40ss@127.0.0.1:{server.server_port}")
    # The scripted server by another name, which is reached even if the proxy is passed over.
    alias = f"http://127.1:{server.server_port}/v1"

    asked(tmp_path, f"openai:far@{alias}", ["p"])
    asked(tmp_path, f"openai:near@{server.url}", ["p"])

    assert [seen.path for seen in server.seen] == [
        f"{alias}/chat/completions",
        "/v1/chat/completions",
    ]
    assert server.seen[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="


class Parrot:
    concurrency, retries = 2, 1

    def __init__(self, suffix=""):
        self.suffix, self.has_failed = suffix, False

    async def complete(self, request):
        if request.prompt == "flaky" and not self.has_failed:
            self.has_failed = True
            raise ConnectionError("reset")
        odd = {"long": {"text": "lo", "finish": "max_tokens"}, "none": None, "typo": {"txt": ""}}
        return 1 / 0 if request.prompt == "bug" else odd.get(request.prompt, "Hi" + self.suffix)


class PlainParrot:
    def complete(self, request):
        return request.messages[-1]["content"].upper()


def test_a_users_class_gets_the_cache_the_budget_and_retries(tmp_path):
    name, prompts = f"py:{__name__}:Parrot", ["flaky", "long"]
    with pytest.raises(RunInterrupted, match="budget is spent"):
        asked(tmp_path, name, prompts, budget={"calls": 1})

    replies, calls = asked(tmp_path, name, prompts)

    assert [(reply.text, reply.finish) for reply in replies] == [("Hi", "stop"), ("lo", "length")]
    assert (calls, asked(tmp_path, name, prompts, revision="2")[1]) == (1, 2)
    assert asked(tmp_path, name, ["flaky"], extra_body={"suffix": "!"})[0][0].text == "Hi!"
    assert asked(tmp_path, f"py:{__name__}:PlainParrot", ["p"])[0][0].text == "P"


@pytest.mark.parametrize(
    ("name", "prompt", "words"),
    [
        ("Parrot", "bug", "raised ZeroDivisionError on 'bug'"),
        ("Parrot", "none", "returned None. Return a string"),
        ("Parrot", "typo", "a dictionary with `text`"),
        ("said", "p", "is no class with a method"),
        ("Absent", "p", "Cannot import"),
    ],
)
def test_a_bad_class_gets_a_short_error(tmp_path, name, prompt, words):
    with pytest.raises(InputError, match=words):
        asked(tmp_path, f"py:{__name__}:{name}", [prompt])


def test_a_class_is_imported_only_by_a_run_that_may_call_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "strangers_code.py").write_text("open('ran', 'w').close()")
    model = ChatModel(model="py:strangers_code:Model")

    with pytest.raises(CheckFailed, match="No call was made"):
        Client("cache", may_call=False).run([said("p", model)])
    assert not (tmp_path / "ran").exists()

    assert "Cannot import" in estimates.dry_run([], [model], Client("cache")).problems[0]
    assert (tmp_path / "ran").exists()


def test_a_new_scheme_takes_one_line_and_one_method(tmp_path, monkeypatch):
    faults = [RequestFailed(503, "busy")]

    class Echo(ChatBackend):
        async def complete(self, request):
            if faults:
                raise faults.pop()
            return self.make_reply(request, f"{self.model.name} heard {request.prompt}")

    monkeypatch.setitem(SCHEMES, "echo", "NAME")
    with backends.using("echo", chat=Echo):
        runs = [asked(tmp_path, name, ["p"]) for name in ("echo:a", "echo:a", "echo:b")]

    assert [(reply.text, paid) for (reply,), paid in runs] == [
        ("echo:a heard p", 1),
        ("echo:a heard p", 0),
        ("echo:b heard p", 1),
    ]


def test_a_reward_back_end_needs_one_method_and_is_passed_in_for_a_while(tmp_path):
    class ByLength(RewardBackend):
        async def score(self, exchange):
            return Reward(len(exchange.reply), 1)

    def scored(name):
        pinned = rewards.pin(RewardSpec(model=name))
        return rewards.backend(pinned, str(tmp_path)).score_all([("p", "abc")])

    usual = backends.find("reward", "hf")
    with backends.using(reward=ByLength):
        runs = [scored(name) for name in ("hf:a/b", "hf:a/b", "hf:a/another")]

    assert runs == [([Reward(3, 1)], sent) for sent in (1, 0, 1)]
    assert backends.find("reward", "hf") is usual
