import os

# As the `cxrviewer` command does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
