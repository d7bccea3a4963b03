"""The settings in force for each member of a group. A member that has started keeps those it started with."""

import hashlib
import pickle
from collections.abc import Mapping, Sequence
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.experiments import BatchConfig, Member
from walker.config.plan import KINDS, digest
from walker.config.training import TrainConfig
from walker.config.user_code import UserCode
from walker.errors import InputError
from walker.evolution.evolve import configure
from walker.experiments.member_folders import member_folder
from walker.runs.folder import RunFolder, is_run
from walker.runs.lifecycle import saved_settings
from walker.runs.models import check_not_hidden
from walker.training.placement import gpu_in_turn
from walker.training.train import with_loaded_model


def code_in(options: Mapping[str, Any]) -> dict[str, UserCode]:
    return {name: value for name, value in options.items() if isinstance(value, UserCode)}


def default_name(kind: str, options: Mapping[str, Any]) -> str:
    """The user's code counts by its content, or an edited reward would find the results of the old one."""
    contents = {}
    for name, code in code_in(options).items():
        code.load()
        contents[name] = hashlib.sha256(pickle.dumps(code)).hexdigest()
    return f"{kind}-{digest(dict(options) | contents)}"


def _but_for_the_seed(member: Member) -> str:
    return digest({"": member.kind} | {name: value for name, value in member.options.items() if name != "seed"})


class MemberSettings:
    """`tuned_for` holds the GPUs that the group started on: its budgets follow them, wherever it goes on."""

    def __init__(
        self, config: BatchConfig, group: RunFolder | None, members: Sequence[Member], tuned_for: Sequence[int]
    ) -> None:
        self._config, self._tuned_for = config, tuple(tuned_for)
        folders = {member.name: member_folder(group, member) for member in members} if group else {}
        self._saved = {
            name: saved_settings(KINDS[folder.kind], folder) for name, folder in folders.items() if is_run(folder.logs)
        }
        self._finished = {name for name, folder in folders.items() if folder.is_finished}
        # A seed that is added later must be like the others, even if a new release has other defaults.
        started = (member for member in reversed(members) if member.name in self._saved)
        self._siblings = {_but_for_the_seed(member): self._saved[member.name] for member in started}

    def _placement(self, member: Member, gpu_ids: tuple[int, ...], turn: int) -> dict[str, Any]:
        if member.kind == "evolve":
            return self._config.model_dump(exclude={"name"}) | {"gpu_ids": gpu_ids}
        roots = self._config.model_dump(include={"log_dir", "model_dir"})
        return roots | {"workers": 1, "gpu_ids": gpu_in_turn(gpu_ids, turn)}

    def _afresh(self, member: Member, turn: int) -> TrainConfig:
        options = member.options | self._placement(member, self._tuned_for, turn)
        return configure(options) if member.kind == "evolve" else TrainConfig.build(with_loaded_model(options)[0])

    def _build(self, member: Member, turn: int) -> TrainConfig:
        check_not_hidden(member.options.get("load"), self._config.name)
        if member.name in self._saved:
            saved = self._saved[member.name] | code_in(member.options)
        elif sibling := self._siblings.get(_but_for_the_seed(member)):
            seed = member.options.get("seed", TrainConfig.model_fields["seed"].default)
            saved = sibling | code_in(member.options) | {"seed": seed}
        elif self._tuned_for == self._config.gpu_ids:
            return self._afresh(member, turn)
        else:
            saved = self._afresh(member, turn).plain()
        settings = EvolveConfig if member.kind == "evolve" else TrainConfig
        if member.name in self._finished:
            return settings.build(saved | {"workers": 1})
        return settings.build(saved | self._placement(member, self._config.gpu_ids, turn))

    def of(self, member: Member, turn: int) -> TrainConfig:
        try:
            config = self._build(member, turn)
            if member.name not in self._finished:
                for code in code_in(dict(config)).values():
                    code.load()  # only then does it travel to a worker on another machine
        except InputError as error:
            raise InputError(f"run {member.name}: {error}") from None
        return config
