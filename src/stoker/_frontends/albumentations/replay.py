"""Records a call's draws, and applies them again. Albumentations can replay our records, and we can replay its."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stoker._frontends.albumentations.compose import Compose
from stoker._frontends.albumentations.custom import NoOp
from stoker._frontends.albumentations.serialization import build_part
from stoker._frontends.albumentations.targets import BboxParams, KeypointParams

Record = dict[str, Any]


class _Log(dict[int, Any]):
    """Transforms enter their draws here by their `id`. A container may change their order, or repeat one."""

    def __init__(self) -> None:
        self.entries: list[tuple[int, Any]] = []

    def __setitem__(self, key: int, params: Any) -> None:
        super().__setitem__(key, params)
        self.entries.append((key, params))


def _fill(
    record: Record, log: _Log, selections: tuple[Record, ...]
) -> Iterator[tuple[int, Record, tuple[Record, ...]]]:
    """Enters the draws. Yields each applied transform, with the containers around it that select channels."""
    key = record.pop("id")
    record["params"] = log.get(key)
    if "transforms" not in record:
        record["applied"] = key in log
        yield from [(key, record, selections)] * record["applied"]
        return
    for inner in record["transforms"]:
        yield from _fill(inner, log, (record, *selections) if "channels" in record else selections)
    record["applied"] = any(inner["applied"] for inner in record["transforms"])


def _complete(record: Record, log: _Log) -> Record:
    """A tree holds one draw for each transform, in a fixed order. If the call went otherwise, a sequence is added."""
    applied = list(_fill(record, log, ()))
    if [key for key, _, _ in applied] != [key for key, _ in log.entries] or len(log) < len(log.entries):
        found, sequence = {key: rest for key, *rest in applied}, []
        for key, params in log.entries:
            if key in found:
                step, selections = found[key]
                step = {**step, "params": params}  # type: ignore[dict-item]
                for selection in selections:
                    step = {**selection, "transforms": [step]}  # type: ignore[dict-item]
                sequence.append(step)
        record["params"] = {"sequence": sequence}
    return record


def _restore(record: Any) -> Any:
    if not isinstance(record, Mapping) or not {"applied", "params"} <= record.keys():
        raise ValueError(f"replay needs the record that a ReplayCompose has returned, not {record!r:.200}")
    params, description = record["params"], {key: record[key] for key in record if key not in ("applied", "params")}
    if "transforms" in record and params:
        description["transforms"] = params["sequence"]
    if "__name__" in record and record["applied"]:
        raise ValueError(
            f"a record with a {record.get('__class_fullname__')} cannot be replayed, since it holds no code"
        )
    part = NoOp() if "__name__" in record else build_part(description, _restore, None)
    if "transforms" not in record and params is not None:
        part.params = {**params, "shape": tuple(params["shape"])} if "shape" in params else dict(params)
    part.replay_mode, part.applied_in_replay = True, record["applied"]
    return part


class ReplayCompose(Compose):
    """A `Compose` whose results also hold a record of the draws, which `replay` applies to other targets.

    Args:
        save_key: The record's key in the results.
    """

    _UNFUSED = ("__call__",)

    def __init__(
        self,
        transforms: Sequence[Any],
        bbox_params: dict[str, Any] | BboxParams | None = None,
        keypoint_params: dict[str, Any] | KeypointParams | None = None,
        additional_targets: dict[str, str] | None = None,
        p: float = 1.0,
        is_check_shapes: bool = True,
        save_key: str = "replay",
    ) -> None:
        super().__init__(transforms, bbox_params, keypoint_params, additional_targets, p, is_check_shapes)
        self.set_deterministic(True, save_key)
        self.save_key = save_key

    def __call__(self, *args: Any, force_apply: bool = False, **kwargs: Any) -> dict[str, Any]:
        kwargs[self.save_key] = log = _Log()
        results = super().__call__(*args, force_apply=force_apply, **kwargs)
        results[self.save_key] = _complete(self.get_dict_with_id(), log)
        return results

    @staticmethod
    def replay(saved_augmentations: Mapping[str, Any], **kwargs: Any) -> dict[str, Any]:
        """Applies a record's transforms with its draws to the targets, which are given by name."""
        results: dict[str, Any] = _restore(saved_augmentations)(force_apply=True, **kwargs)
        return results

    def _list_keys(self) -> set[str]:
        return super()._list_keys() | {self.save_key}

    def _describe_arguments(self) -> dict[str, Any]:
        return super()._describe_arguments() | {"save_key": self.save_key}
