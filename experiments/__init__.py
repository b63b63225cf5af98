"""The benchmark experiments, which `make results` runs. They are not part of the wheel."""
