"""Every wrapper around a function of the host. `activation.HOOKS` says when each module's `attach` runs.

They run in every Ultralytics process, in the middle of the host's own imports. So they import the networks only
when a model needs them, and on a stock model's path they lean on as little of the host as they can.
"""
