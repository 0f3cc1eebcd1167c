import sys

from cctom_dspy.cli import main

sys.exit(main())
