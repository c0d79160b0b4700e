import sys

from actrec_ros.cli.main import main

sys.exit(main())
