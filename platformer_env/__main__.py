"""The entry point of `python -m platformer_env`."""

import sys

from platformer_env.cli import main

sys.exit(main())
