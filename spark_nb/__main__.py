import sys

from spark_nb.app.cli import main

sys.exit(main())
