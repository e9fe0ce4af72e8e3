import sys

from cxrviewer.cli.dispatch import main

if getattr(sys, "frozen", False):
    from multiprocessing import freeze_support

    # The frozen program is also the interpreter of its torch process.
    freeze_support()
sys.exit(main())
