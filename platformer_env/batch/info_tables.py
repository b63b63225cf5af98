"""Mappings from each key of an env's `info` to its buffer, which stores one scalar per env."""

from platformer_env.batch.env_options import EnvOptions
from platformer_env.compiler.memory import Buffer
from platformer_env.simulation import step_kernel
from platformer_env.simulation.term_runtime.outputs import get_term_outputs
from platformer_env.terms.term_set import TermSet


def build_info_buffers(config: EnvOptions) -> dict[str, Buffer]:
    term_buffers = build_term_buffers(config.terms, "info", "reward", "termination")
    return build_builtin_buffers(config) | term_buffers


def build_builtin_buffers(config: EnvOptions) -> dict[str, Buffer]:
    buffers = dict(step_kernel.INFO_BUFFERS)
    if config.has_milestones:
        buffers |= step_kernel.MILESTONE_BUFFERS
    if config.has_level_index:
        buffers["level_index"] = step_kernel.LEVEL_INDEX
    return buffers


def build_term_buffers(terms: TermSet, *kinds: str) -> dict[str, Buffer]:
    outputs = get_term_outputs(terms)
    return dict(outputs[named] for named in terms.select_kind(*kinds))
