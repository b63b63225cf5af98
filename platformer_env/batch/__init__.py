"""Batched stepping of envs, independent of the RL frameworks that `adapters` supports."""

from platformer_env.batch.config import EnvConfig
from platformer_env.batch.cpu import CpuBatch
from platformer_env.batch.snapshot import Snapshot
