"""Adapters from a batch to the Gymnasium and Stable-Baselines3 env interfaces."""
