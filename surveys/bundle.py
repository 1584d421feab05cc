"""A stored study as files again, which `evalsuite study create` accepts."""

import shutil
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import yaml
from django.core.files.storage import default_storage

from surveys import material
from surveys.models import Study

# Not CSV, where a text that begins like a formula would have to be altered.
_OUTPUTS = "outputs.jsonl"


class _Readable(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        short = all(isinstance(part, int | str) and len(str(part)) < 30 for part in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=short)


_Readable.add_representer(str, _Readable.represent_str)
_Readable.add_representer(list, _Readable.represent_list)
_Readable.add_representer(tuple, _Readable.represent_list)


def spec_yaml(study: Study, **changes: object) -> str:
    """The spec without its defaults. `outputs` is a bare name, never a path of the server."""
    spec = study.spec
    keys = spec.model_dump(mode="json", exclude_defaults=True)
    for written, criterion in zip(keys["criteria"], spec.criteria, strict=True):
        if criterion.anchors:
            written["anchors"] = dict(sorted(criterion.anchors.items()))
    source = spec.outputs.replace("\\", "/") if isinstance(spec.outputs, str) else _OUTPUTS
    keys |= {"outputs": PurePosixPath(source).name, "judges": spec.judges, **changes}
    ordered = {key: keys[key] for key in type(spec).model_fields if keys.get(key) is not None}
    return yaml.dump(ordered, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=100)


def write_bundle(study: Study, target: IO[bytes]) -> None:
    """A zip of study.yaml, the outputs with their checks as they now stand, and any media."""
    import pandas as pd

    from evalsuite.core.tables import table_bytes

    prompts = material.from_study(study)
    has_ids = any(prompt.key != prompt.text for prompt in prompts)
    rows = [
        {
            **prompt.attributes,
            **output.features,
            **({"prompt_id": prompt.key} if has_ids else {}),
            "prompt": prompt.text,
            "system": output.system,
            "text": output.media or output.text,
            **({"check": prompt.check[0], "check_answer": prompt.check[1]} if prompt.check else {}),
        }
        for prompt in prompts
        for output in prompt.outputs
    ]
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as bundle:
        bundle.writestr("study.yaml", spec_yaml(study, outputs=_OUTPUTS, columns=None))
        bundle.writestr(_OUTPUTS, table_bytes(pd.DataFrame(rows), ".jsonl"))
        for name in {output.media for prompt in prompts for output in prompt.outputs} - {""}:
            with default_storage.open(name) as stored, bundle.open(name, "w") as copy:
                shutil.copyfileobj(stored, copy)
