import os

# In a test, a bug must not be caught by the guard that spares a user's other connections. Subprocesses inherit this.
os.environ["CEDARSCOPE_DEBUG"] = "1"
