"""How full a build keeps a server's slots, beside a plain loop over the `openai` client."""

import asyncio
import subprocess
import sys

import yaml

from benchmarks.common import fresh
from tests.support.files import EVAL, sentence, write_jsonl
from tests.support.server import ScriptedServer

SLOTS, LATENCY, PROMPTS = 64, 0.2, 600


def _solution(seen):
    seed = seen.body.get("seed", 0)
    return f"{sentence(100 + seed % 200, seed)}. So \\boxed{{{seed % 3}}}"


def _measured(*command):
    """From the first request to the last reply. Only the server's fixed latency counts as busy."""
    with ScriptedServer(_solution, LATENCY) as server:
        subprocess.run([sys.executable, "-m", *command[:-1], command[-1](server.url)], check=True)
    seconds = max(seen.ended for seen in server.seen) - server.seen[0].at
    busy = len(server.seen) * LATENCY / (SLOTS * seconds)
    return {"calls": len(server.seen), "most_at_once": server.most_busy, "busy": round(busy, 3)}


def slots():
    folder = fresh("server-speed")
    rows = ({"prompt": f"Work out {sentence(12, n)}.", "gold": 1} for n in range(PROMPTS))
    write_jsonl(folder / "prompts.jsonl", rows)

    def recipe(url):
        given = {
            "name": "slots",
            "version": "1.0.0",
            "sources": ["prompts.jsonl#gold_field=gold"],
            "curation": {"languages": []},
            "evals": [str(EVAL)],
            "endpoints": [{"url": url, "concurrency": SLOTS}],
            "generators": [f"openai:scripted@{url}"],
            "subsets": {"Math": {"prompts": PROMPTS}},
        }
        (folder / "recipe.yaml").write_text(yaml.safe_dump(given))
        return folder / "recipe.yaml"

    ours = _measured("rewardsmith", "build", "--out", folder, "--until", "generate", recipe)
    peer = _measured("benchmarks.serving", str(ours["calls"]), str)
    return {"build": ours, "openai_loop": peer, "ratio": round(ours["busy"] / peer["busy"], 2)}


async def _loop(calls, url):
    """It stores and labels nothing."""
    from openai import AsyncOpenAI

    client, numbers = AsyncOpenAI(base_url=url, api_key="none"), iter(range(calls))

    async def work():
        for number in numbers:
            messages = [{"role": "user", "content": sentence(12, number)}]
            await client.chat.completions.create(model="scripted", messages=messages, seed=number)

    await asyncio.gather(*(work() for _ in range(SLOTS)))


if __name__ == "__main__":
    asyncio.run(_loop(int(sys.argv[1]), sys.argv[2]))
