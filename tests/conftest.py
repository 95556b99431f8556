import signal

# A job started in the background inherits an ignored Ctrl-C, which several tests rely on.
signal.signal(signal.SIGINT, signal.default_int_handler)
