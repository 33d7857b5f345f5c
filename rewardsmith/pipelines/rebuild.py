"""`rebuild`: a release made again from its recipe, its pinned inputs and stored replies."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Unpack

from rewardsmith.builds import earlier_evals, pinning, resolving
from rewardsmith.builds.resources import Resources, open_resources
from rewardsmith.errors import CheckFailed, InputError
from rewardsmith.models import hub
from rewardsmith.models.call_cache import CallCache
from rewardsmith.pipelines import publish
from rewardsmith.pipelines.build import BuildResult, begin, run_stages, stages_of
from rewardsmith.pipelines.new_evals import with_evals
from rewardsmith.pipelines.options import RunOptions
from rewardsmith.pipelines.progress import Progress
from rewardsmith.pipelines.runner import Runner
from rewardsmith.recipes import load
from rewardsmith.recipes.recipe import Recipe
from rewardsmith.release import content, delta, layout, origin, reader, replay, writer
from rewardsmith.release.content import Part
from rewardsmith.release.reader import Place, Release
from rewardsmith.reviews import decisions
from rewardsmith.schemas.source import Given, Source, as_list
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.hashing import digest
from rewardsmith.version import __version__


def rebuild(
    release: Place,
    out: Place,
    *,
    work: Place | None = None,
    inputs: Place | None = None,
    against: Given = (),
    allow_changed: bool = False,
    allow_calls: bool = False,
    trust_recipe: bool = False,
    **options: Unpack[RunOptions],
) -> BuildResult:
    """Runs every stage of a release again, into `out/<name>/<version>`, and proves its digest.

    Replies come from `work`, by default the folder that built it, or from a replay bundle.
    `inputs` is where the recipe's paths start, if `work` does not remember that.
    With `against`, the result is instead the next version, without what those evals leak.
    """
    reader.require_outside_releases(out, work)
    with hub.offline(options.get("offline", False)):
        original, root = Release.open(release), files.absolute(out)
        manifest, shown = original.manifest, options.get("progress") or Progress()
        own = files.join(root, ".work", manifest.name)
        if evals := as_list(against):
            if inputs or allow_changed or allow_calls or trust_recipe:
                raise InputError(
                    "--against reads only the release, so --inputs, --allow-changed, --allow-calls "
                    "and --trust-recipe do not apply. Remove them."
                )
            runner = Runner.of(WorkFolder.open(work or own), options)
            return with_evals(original, root, [Source.parse(one) for one in evals], runner)
        found = work or origin.work_beside(original)
        stored = WorkFolder.open(found or own)
        names = (name for name in manifest.files if not layout.DATA_FILE.fullmatch(name))
        beside = {name: original.bytes(name) for name in names}
        url = files.join(root, manifest.name, manifest.version)
        # One that pays for nothing may read someone else's work folder.
        paying = stored.held(shown.note) if allow_calls else nullcontext()
        with paying, _scratch(own, stored) as fresh, fresh.held(shown.note), ExitStack() as stack:
            runner = Runner.of(fresh, options)
            writer.published_at(url)
            loaded = pinning.pinned_recipe(original, stored, inputs, allow_calls, trust_recipe)
            base = replay.base_of(original, stored, *pinning.places_of_base(original, loaded))
            replay.load(original, stored.cache)
            loaded = resolving.for_rebuild(loaded, fresh, shown.note, original, allow_calls)
            limit = int(manifest.version.partition("-limit.")[2] or 0) or None
            stack.enter_context(_naming_its_maker(original))
            resources = _opened(original, loaded, runner, limit)
            resources = earlier_evals.as_built(
                original, base, resources, stored, fresh, loaded.folder
            )
            changes = _changes(original, loaded.recipe, resources)
            _require_pins(original, changes, stored, allow_changed, allow_calls, shown)
            resources = replace(
                resources, client=resolving.replaying(resources.client, original, allow_calls)
            )
            build = begin(loaded.recipe, resources, runner, base)
            run_stages(stages_of(build), build, runner, enforce_quotas=False)
            parts = publish.parts_of(build, runner)
            _require_same(original, parts, changes)
            fresh.require_held()
            is_new = writer.publish(url, parts, manifest, beside)
    return replace(BuildResult.of(build, url, manifest, is_new), work=stored.url)


@contextmanager
def _scratch(own: str, stored: WorkFolder) -> Iterator[WorkFolder]:
    """Shards of an earlier build or rebuild would prove nothing. Only an interruption keeps any."""
    url = f"{own}.rebuild-{digest(stored.url)[:8]}"
    try:
        yield replace(WorkFolder.open(url), borrowed_cache=stored.cache)
    except (CheckFailed, InputError):
        files.remove(url)
        raise
    files.remove(url)


@contextmanager
def _naming_its_maker(original: Release) -> Iterator[None]:
    """Newer methods can read, select or ask otherwise, and so stop a rebuild at any step."""
    try:
        yield
    except (CheckFailed, InputError) as error:
        if (maker := original.manifest.built_with) != __version__:
            error.args = (
                f"{error}\nRewardsmith {maker} made this release. This is {__version__}, whose "
                f"methods can give other rows. If nothing else has changed, install {maker}.",
            )
        raise


def _opened(
    original: Release, loaded: load.RecipeFile, runner: Runner, limit: int | None
) -> Resources:
    reviews = decisions.parse(original.bytes(layout.REVIEWS), layout.REVIEWS)
    try:
        return open_resources(
            loaded, runner.work, runner.staging, runner.progress.note, limit, reviews
        )
    except InputError as error:
        raise InputError(
            f"{error}\nThe recipe's paths start from {loaded.folder}; --inputs changes that."
        ) from error


def _changes(original: Release, recipe: Recipe, resources: Resources) -> list[str]:
    manifest, cache = original.manifest, CallCache(resources.client.cache_root)
    used = {model.name for model in manifest.models if model.role != "tokenizer"}
    chat = [cache.record(model, "") for model in recipe.chat_models() if model.name in used]
    return [
        *delta.changed_inputs((i for i in manifest.inputs if not i.is_inherited), resources.inputs),
        *delta.changed_models(manifest.models, [*resources.models, *chat]),
        *(
            f"The code that {name} imports has changed."
            for name, code in resources.code.items()
            if code != manifest.code.get(name)
        ),
    ]


def _require_pins(
    original: Release,
    changes: list[str],
    work: WorkFolder,
    allow_changed: bool,
    allow_calls: bool,
    progress: Progress,
) -> None:
    """Everything that stands in the way, said at once and before any stage runs."""
    lacking = []
    if missing := replay.missing_calls(original, work.cache):
        total = len(replay.calls_of(original))
        lacking = [f"{missing:,} of the release's {total:,} model calls are missing in {work.url}."]
    remedies = []
    if changes and not allow_changed:
        remedies.append("Restore what changed, or add --allow-changed to try with it as it is.")
    if lacking and not allow_calls:
        remedies.append(
            "No call was made. Name the --work that built it, or rebuild its replay bundle. "
            "--allow-calls pays for new replies, which may give another digest."
        )
    if remedies:
        raise CheckFailed("\n".join([*changes, *lacking, *remedies]))
    for line in (*changes, *lacking):
        progress.note(line)


def _require_same(original: Release, parts: list[Part], changes: Sequence[str]) -> None:
    manifest = original.manifest
    found_digest, _ = content.summarise(parts)
    if found_digest == manifest.content_digest:
        return
    found = delta.between(original.parts(), parts)
    is_older = manifest.built_with != __version__  # which `_naming_its_maker` gives as the cause
    remedy = [] if is_older else ["Use the work folder that built it, or its replay bundle."]
    raise CheckFailed(
        f"The rebuild has the digest {found_digest[:12]}, and {manifest.version} has "
        f"{manifest.content_digest[:12]}: {len(found.added):,} rows added, {len(found.removed):,} "
        f"removed, {len(found.changed):,} changed. Nothing was published."
        + "".join(f" {cause}" for cause in changes or remedy)
    )
