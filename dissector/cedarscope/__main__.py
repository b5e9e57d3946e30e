import sys

from cedarscope.cli import main

sys.exit(main())
