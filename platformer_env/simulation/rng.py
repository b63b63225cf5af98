"""The counter-based random number generator: each sample is a hash of a counter and `rng_key`."""

from platformer_env.compiler.language import Varying, multiply_high
from platformer_env.simulation.state import EnvState


def sample_episode_bits(state: EnvState) -> Varying:
    """Return 32 random bits, which are independent of the lengths of earlier episodes."""
    state.episode_counter += 1
    return mix_bits(mix_bits(state.episode_counter) ^ state.rng_key)


def sample_tick_integer(state: EnvState, upper_bound: int) -> Varying:
    """Return a uniform random integer in [0, `upper_bound`)."""
    state.tick_sample_count += 1
    bits = mix_bits(mix_bits(state.episode_counter + state.tick_sample_count) ^ state.rng_key)
    return multiply_high(upper_bound, bits)


def mix_bits(bits: Varying) -> Varying:
    """Apply the 32-bit finalizer of MurmurHash3 to `bits`."""
    bits = (bits ^ (bits >> 16 & 0xFFFF)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13 & 0x7FFFF)) * 0xC2B2AE35
    return bits ^ (bits >> 16 & 0xFFFF)
