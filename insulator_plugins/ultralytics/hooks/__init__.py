"""Everything that the plugin changes in Ultralytics. `activation.HOOKS` lists the hooks, and what needs each.

A hook is a function that takes a freshly imported module of the host, and wraps what one feature needs. Hooks run
in every Ultralytics process, in the middle of the host's own imports. So they import the networks only when a model
needs them, and on a stock model's path they lean on as little of the host as they can.
"""
