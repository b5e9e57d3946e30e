from oldpools.incidents import INCIDENTS
from oldpools.store import BUILT, store

for name in INCIDENTS:
    store(name)
    print(BUILT / f"{name}.raw")
