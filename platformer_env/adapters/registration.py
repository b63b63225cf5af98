"""Registration of the env ids with Gymnasium, and the factories of the vector envs."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym

from platformer_env.adapters.vector import PlatformerVectorEnv
from platformer_env.catalog import ENV_REGISTRATIONS, get_registration
from platformer_env.helpers.errors import import_optional

if TYPE_CHECKING:
    from platformer_env.adapters.sb3 import PlatformerVecEnv


def register_envs() -> None:
    for registration in ENV_REGISTRATIONS:
        gym.register(
            registration.env_id,
            entry_point="platformer_env.adapters.single:PlatformerEnv",
            vector_entry_point="platformer_env.adapters.registration:make_vector_env",
            kwargs={"game": registration.env_id},
            # The env validates its input and call order, and a wrapper would double the step time.
            order_enforce=False,
            disable_env_checker=True,
        )


def make_vector_env(game: str, num_envs: int = 1, device: Any = None, **options: Any) -> Any:
    """Create a `gymnasium.vector.VectorEnv`. This is the entry point of `gym.make_vec`.

    Args:
        game: An env id, or a short name such as "classic" for the newest version.
        num_envs: The number of envs, from 1 to 4,194,304.
        device: None or "cpu" for NumPy arrays, or a CUDA device for PyTorch tensors.
        **options: The other arguments of `PlatformerVectorEnv`.

    Returns:
        A `PlatformerVectorEnv`, or a `PlatformerGpuEnv` for a CUDA device.

    Raises:
        ImportError: If `device` is not the CPU and the `gpu` extra is not installed.
        TypeError: If an option is unknown.
        ValueError: If an argument is invalid, or is not supported on `device`.
    """
    if device is None or str(device) == "cpu":
        return PlatformerVectorEnv(game, num_envs, **options)
    gpu_adapter = import_optional("platformer_env.adapters.gpu", "gpu")
    return gpu_adapter.PlatformerGpuEnv(game, num_envs, device=device, **options)


def make_sb3(
    id: str, num_envs: int = 1, seed: int | None = None, **options: Any
) -> "PlatformerVecEnv":
    """Create a native Stable-Baselines3 `VecEnv`, which needs no `Monitor` wrapper.

    Args:
        id: An env id, or a short name such as "classic" for the newest version.
        num_envs: The number of envs, from 1 to 4,194,304.
        seed: The seed of the first `reset`, or None for a random one.
        **options: The options of `gym.make`, and `num_threads`.

    Raises:
        ImportError: If the `train` extra is not installed.
        TypeError: If an option is unknown.
        ValueError: If an argument is invalid.
    """
    import_optional("stable_baselines3", "train")
    from platformer_env.adapters.sb3 import PlatformerVecEnv

    return PlatformerVecEnv(get_registration(id).env_id, num_envs, seed, **options)
