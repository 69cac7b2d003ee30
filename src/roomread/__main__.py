import sys

from roomread.cli.main import main

sys.exit(main())
