"""What every host is configured with, whatever the security mode."""

DAEMONS = {
    "cm": "COLLECTOR NEGOTIATOR",
    "cm2": "COLLECTOR",
    "ap": "SCHEDD",
    "ap2": "SCHEDD",
    "ep1": "STARTD",
    "ep2": "STARTD",
    "ep3": "STARTD",
    "ep4": "STARTD",
    "desk": "",
}

BASE = """
RELEASE_DIR = /usr
LIB = /usr/lib/condor
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = /srv/host
RUN = $(LOCAL_DIR)/lock
LOCK = $(LOCAL_DIR)/lock
SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/passwords.d
SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/tokens.d
SEC_TOKEN_POOL_SIGNING_KEY_FILE = $(LOCAL_DIR)/passwords.d/POOL
CONDOR_HOST = cm.pool.example
UID_DOMAIN = pool.example
TRUST_DOMAIN = cm.pool.example
ENABLE_IPV6 = false
# The hosts share one kernel: leave it as it is.
ENABLE_KERNEL_TUNING = false
DISCARD_SESSION_KEYRING_ON_STARTUP = false
BASE_CGROUP =
MOUNT_UNDER_SCRATCH =
HIBERNATION_PLUGIN = $(LOCAL_DIR)/power
SINGULARITY =
MAIL = /bin/true
RUNBENCHMARKS = false
NUM_CPUS = 2
MEMORY = 2048
use feature:PartitionableSlot
ALL_DEBUG = D_COMMAND D_FULLDEBUG D_SUB_SECOND
MAX_DEFAULT_LOG = 0
"""

# These keep a scenario short. HTCondor's own are 300 s between updates and 60 s between negotiations.
SHORT_INTERVALS = """
UPDATE_INTERVAL = 5
MASTER_UPDATE_INTERVAL = 10
SCHEDD_INTERVAL = 10
SCHEDD_MIN_INTERVAL = 1
NEGOTIATOR_INTERVAL = 4
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
"""

# Nobody outside can connect to a host behind NAT, so the collector asks it to call back.
BEHIND_NAT = """
CCB_ADDRESS = $(COLLECTOR_HOST)
PRIVATE_NETWORK_NAME = inside
"""

# Stands in for the power plug-in, so that no host ever suspends the real machine.
POWER = """#!/bin/sh
if [ "$1" = ad ]; then
  printf 'HibernationMethod = "lab"\\nHibernationRawMask = 28\\nHibernationSupportedStates = "S3,S4,S5"\\n'
else
  touch /srv/host/log/power-off
fi
"""
