import sys

from ehrdrift.cli.main import main

sys.exit(main())
