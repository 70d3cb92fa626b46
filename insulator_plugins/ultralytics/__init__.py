"""The Ultralytics adapter.

`activation.ADAPTERS` lists the modules that attach to the host. Those run in every Ultralytics process, in
the middle of the host's own imports, so they import the networks only when a model needs them.
"""
