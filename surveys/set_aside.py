"""The outputs that a draft's design leaves out, kept so that a later design can use them.

They are in a file, so that the tables hold only what raters will see.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace

from django.core.files.storage import default_storage

from evalsuite.core import job_files
from evalsuite.core.bulk import to_json
from surveys import material
from surveys.material import NewOutput, NewPrompt
from surveys.models import Study


def keep_unused(study: Study, prompts: Iterable[NewPrompt]) -> None:
    """Set aside whatever of these the study does not hold, in place of what was set aside."""
    keys = dict(study.prompts.values_list("pk", "key"))
    held = {(keys[pk], system) for pk, system in study.outputs.values_list("prompt_id", "system")}
    unused = [
        replace(prompt, outputs=outputs)
        for prompt in prompts
        if (outputs := [o for o in prompt.outputs if (prompt.key, o.system) not in held])
    ]
    study.provenance.pop("set_aside", None)
    if unused:
        content = to_json([asdict(prompt) for prompt in unused]).encode()
        study.provenance["set_aside"] = {
            "file": job_files.keep(content, name="outputs.json"),
            "systems": sorted({output.system for prompt in unused for output in prompt.outputs}),
        }
    study.save(update_fields=["provenance"])


def unused_prompts(study: Study) -> list[NewPrompt]:
    if "set_aside" not in study.provenance:
        return []
    with default_storage.open(study.provenance["set_aside"]["file"]) as file:
        kept = json.load(file)
    for prompt in kept:
        prompt["outputs"] = [NewOutput(**output) for output in prompt["outputs"]]
        prompt["check"] = prompt["check"] and tuple(prompt["check"])
    return [NewPrompt(**prompt) for prompt in kept]


def all_prompts(study: Study) -> list[NewPrompt]:
    """The draft's material with what was set aside. Prompts that come back go last."""
    prompts = {prompt.key: prompt for prompt in material.from_study(study)}
    for unused in unused_prompts(study):
        prompt = prompts.setdefault(unused.key, unused)
        systems = {output.system for output in prompt.outputs}
        prompt.outputs += [output for output in unused.outputs if output.system not in systems]
    return list(prompts.values())


def all_systems(study: Study) -> list[str]:
    held = study.outputs.values_list("system", flat=True).distinct()
    return sorted({*held, *study.provenance.get("set_aside", {}).get("systems", ())})
