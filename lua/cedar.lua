-- A Wireshark dissector for CEDAR, the protocol of HTCondor. Written by `cedarscope lua`; do not edit.
-- SPDX-License-Identifier: GPL-2.0-or-later

set_plugin_info({ version = "0.2.0", description = "HTCondor CEDAR" })

local modules = {}
local function require(name) return modules[name] end

modules.declared = (function()
local L = {}
local declared = { layouts = L }
L.ACTIVATE_CLAIM = { name = "ACTIVATE_CLAIM", fields = { { kind = "secret", name = "claim_id" }, { kind = "int", name = "starter_version" }, { kind = "ad", name = "job" } } }
L.ACTIVATE_CLAIM_REPLY = { name = "ACTIVATE_CLAIM_REPLY", fields = { { kind = "int", name = "code" }, { kind = "ad", name = "refusal", count = "?" } } }
L.ACT_ON_JOBS = { name = "ACT_ON_JOBS", fields = { { kind = "ad", name = "request" } } }
L.ACT_ON_JOBS_2 = { name = "ACT_ON_JOBS_2", fields = { { kind = "int", name = "proceed" } } }
L.ACT_ON_JOBS_REPLY = { name = "ACT_ON_JOBS_REPLY", fields = { { kind = "ad", name = "results" } } }
L.ACT_ON_JOBS_REPLY_2 = { name = "ACT_ON_JOBS_REPLY_2", fields = { { kind = "int", name = "committed" } } }
L.ALIVE = { name = "ALIVE", fields = { { kind = "secret", name = "claim_id" } } }
L.ALIVE_INTERVAL = { name = "ALIVE_INTERVAL", fields = { { kind = "int", name = "seconds" } } }
L.ALIVE_REPLY = { name = "ALIVE_REPLY", fields = { { kind = "int", name = "result" } } }
L.ATTEMPT_ACCESS = { name = "ATTEMPT_ACCESS", fields = { { kind = "str", name = "path" }, { kind = "int", name = "mode" }, { kind = "int", name = "uid" }, { kind = "int", name = "gid" } } }
L.ATTEMPT_ACCESS_REPLY = { name = "ATTEMPT_ACCESS_REPLY", fields = { { kind = "int", name = "allowed" } } }
L.AUTH_CHALLENGE = { name = "AUTH_CHALLENGE", fields = { { kind = "int", name = "status" }, { kind = "int", name = "length" }, { kind = "str", name = "client" }, { kind = "int", name = "server_length" }, { kind = "str", name = "server" }, { kind = "blob", name = "client_nonce" }, { kind = "blob", name = "nonce" }, { kind = "blob", name = "proof" } } }
L.AUTH_CHOICE = { name = "AUTH_CHOICE", fields = { { kind = "int", name = "method" } } }
L.AUTH_DATA = { name = "AUTH_DATA", fields = { { kind = "rest", name = "data" } } }
L.AUTH_DONE = { name = "AUTH_DONE", fields = { { kind = "int", name = "has_key" } } }
L.AUTH_KEY = { name = "AUTH_KEY", fields = { { kind = "int", name = "length" }, { kind = "int", name = "cipher" }, { kind = "int", name = "duration" }, { kind = "blob", name = "key" } } }
L.AUTH_MUNGE = { name = "AUTH_MUNGE", fields = { { kind = "int", name = "status" }, { kind = "hidden", name = "credential" } } }
L.AUTH_NAME = { name = "AUTH_NAME", fields = { { kind = "int", name = "status" }, { kind = "str", name = "name", count = "?" } } }
L.AUTH_OFFER = { name = "AUTH_OFFER", fields = { { kind = "int", name = "methods" } } }
L.AUTH_PASSWORD = { name = "AUTH_PASSWORD", fields = { { kind = "int", name = "status" }, { kind = "int", name = "length" }, { kind = "str", name = "client" }, { kind = "blob", name = "nonce" } } }
L.AUTH_PATH = { name = "AUTH_PATH", fields = { { kind = "str", name = "path" } } }
L.AUTH_RECORD = { name = "AUTH_RECORD", fields = { { kind = "int", name = "status" }, { kind = "blob", name = "record" } } }
L.AUTH_RESPONSE = { name = "AUTH_RESPONSE", fields = { { kind = "int", name = "status" }, { kind = "int", name = "length" }, { kind = "str", name = "client" }, { kind = "blob", name = "nonce" }, { kind = "blob", name = "proof" } } }
L.AUTH_STATUS = { name = "AUTH_STATUS", fields = { { kind = "int", name = "status" } } }
L.AUTH_TOKEN = { name = "AUTH_TOKEN", fields = { { kind = "int", name = "status" }, { kind = "int", name = "length" }, { kind = "str", name = "client" }, { kind = "str", name = "token" }, { kind = "blob", name = "nonce" } } }
L.AbortTransaction = { name = "AbortTransaction", topic = "call", fields = {} }
L.AbortTransaction_reply = { name = "AbortTransaction_reply", fields = { { kind = "int", name = "rval" } } }
L.BeginTransaction = { name = "BeginTransaction", topic = "call", fields = {} }
L.BeginTransaction_reply = { name = "BeginTransaction_reply", fields = { { kind = "int", name = "rval" } } }
L.CALL_FAILED = { name = "CALL_FAILED", fields = { { kind = "int", name = "rval" }, { kind = "int", name = "errno", count = "?" }, { kind = "ad", name = "error", count = "?" } } }
L.CANCEL_DRAIN_JOBS = { name = "CANCEL_DRAIN_JOBS", fields = { { kind = "ad", name = "request" } } }
L.CANCEL_DRAIN_JOBS_REPLY = { name = "CANCEL_DRAIN_JOBS_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.CA_ACTIVATE_CLAIM = { name = "CA_ACTIVATE_CLAIM", fields = {} }
L.CA_AUTH_CMD = { name = "CA_AUTH_CMD", fields = { { kind = "ad", name = "request" } } }
L.CA_AUTH_CMD_REPLY = { name = "CA_AUTH_CMD_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.CA_BULK_REQUEST = { name = "CA_BULK_REQUEST", fields = {} }
L.CA_CMD = { name = "CA_CMD", fields = { { kind = "ad", name = "request" } } }
L.CA_CMD_REPLY = { name = "CA_CMD_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.CA_DEACTIVATE_CLAIM = { name = "CA_DEACTIVATE_CLAIM", fields = {} }
L.CA_LOCATE_STARTER = { name = "CA_LOCATE_STARTER", fields = {} }
L.CA_RECONNECT_JOB = { name = "CA_RECONNECT_JOB", fields = {} }
L.CA_RELEASE_CLAIM = { name = "CA_RELEASE_CLAIM", fields = {} }
L.CA_RENEW_LEASE_FOR_CLAIM = { name = "CA_RENEW_LEASE_FOR_CLAIM", fields = {} }
L.CA_REQUEST_CLAIM = { name = "CA_REQUEST_CLAIM", fields = {} }
L.CA_RESUME_CLAIM = { name = "CA_RESUME_CLAIM", fields = {} }
L.CA_SUSPEND_CLAIM = { name = "CA_SUSPEND_CLAIM", fields = {} }
L.CA_UPDATE_MACHINE_AD = { name = "CA_UPDATE_MACHINE_AD", fields = {} }
L.CCB_MESSAGE = { name = "CCB_MESSAGE", fields = { { kind = "ad", name = "ad" } } }
L.CCB_PROXY_CONNECT = { name = "CCB_PROXY_CONNECT", fields = { { kind = "ad", name = "request" } } }
L.CCB_REGISTER = { name = "CCB_REGISTER", fields = { { kind = "ad", name = "request" } } }
L.CCB_REQUEST = { name = "CCB_REQUEST", fields = { { kind = "ad", name = "request" } } }
L.CCB_REVERSE_CONNECT = { name = "CCB_REVERSE_CONNECT", fields = { { kind = "ad", name = "hello" } } }
L.CHILD_OFF = { name = "CHILD_OFF", fields = { { kind = "str", name = "subsystem" } } }
L.CHILD_OFF_FAST = { name = "CHILD_OFF_FAST", fields = { { kind = "str", name = "subsystem" } } }
L.CHILD_ON = { name = "CHILD_ON", fields = { { kind = "str", name = "subsystem" } } }
L.CLEAR_DIRTY_JOB_ATTRS = { name = "CLEAR_DIRTY_JOB_ATTRS", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" } } }
L.COALESCE_SLOTS = { name = "COALESCE_SLOTS", fields = { { kind = "ad", name = "request" }, { kind = "ad", name = "resources" } } }
L.COALESCE_SLOTS_REPLY = { name = "COALESCE_SLOTS_REPLY", fields = { { kind = "ad", name = "reply" }, { kind = "ad", name = "slot", count = "?" } } }
L.COLLECTOR_TOKEN_REQUEST = { name = "COLLECTOR_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.COLLECTOR_TOKEN_REQUEST_REPLY = { name = "COLLECTOR_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.COMMAND_DATA_SLOT = { name = "COMMAND_DATA_SLOT", fields = { { kind = "ad", name = "request" }, { kind = "ad", name = "job" } } }
L.COMMAND_DATA_SLOT_REPLY = { name = "COMMAND_DATA_SLOT_REPLY", fields = { { kind = "ad", name = "reply" }, { kind = "ad", name = "slot", count = "?" } } }
L.CONFIG_VAL = { name = "CONFIG_VAL", fields = { { kind = "str", name = "name" } } }
L.CONFIG_VAL_REPLY = { name = "CONFIG_VAL_REPLY", fields = { { kind = "hidden", name = "values", count = "*" } } }
L.CONTINUE_CLAIM = { name = "CONTINUE_CLAIM", fields = { { kind = "secret", name = "claim_id" } } }
L.CREATE_JOB_OWNER_SEC_SESSION = { name = "CREATE_JOB_OWNER_SEC_SESSION", fields = { { kind = "ad", name = "request" } } }
L.CREATE_JOB_OWNER_SEC_SESSION_REPLY = { name = "CREATE_JOB_OWNER_SEC_SESSION_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.CREATE_OCU_FOR_USERREC = { name = "CREATE_OCU_FOR_USERREC", fields = { { kind = "ad", name = "request" } } }
L.CREATE_OCU_FOR_USERREC_REPLY = { name = "CREATE_OCU_FOR_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.CREATE_STARTUP_LIMIT = { name = "CREATE_STARTUP_LIMIT", fields = { { kind = "ad", name = "request" } } }
L.CREATE_STARTUP_LIMIT_REPLY = { name = "CREATE_STARTUP_LIMIT_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.CREDD_CHECK_CREDS = { name = "CREDD_CHECK_CREDS", fields = { { kind = "rest", name = "credential" } } }
L.CREDD_CHECK_CREDS_REPLY = { name = "CREDD_CHECK_CREDS_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.CREDD_GET_CRED = { name = "CREDD_GET_CRED", fields = { { kind = "rest", name = "credential" } } }
L.CREDD_GET_CRED_REPLY = { name = "CREDD_GET_CRED_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.CREDD_GET_PASSWD = { name = "CREDD_GET_PASSWD", fields = { { kind = "rest", name = "credential" } } }
L.CREDD_GET_PASSWD_REPLY = { name = "CREDD_GET_PASSWD_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.CREDD_GET_TOKEN = { name = "CREDD_GET_TOKEN", fields = { { kind = "rest", name = "credential" } } }
L.CREDD_GET_TOKEN_REPLY = { name = "CREDD_GET_TOKEN_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.CREDD_NOP = { name = "CREDD_NOP", fields = {} }
L.CREDD_QUERY_CRED = { name = "CREDD_QUERY_CRED", fields = {} }
L.CREDD_REFRESH_ALL = { name = "CREDD_REFRESH_ALL", fields = {} }
L.CREDD_REMOVE_CRED = { name = "CREDD_REMOVE_CRED", fields = {} }
L.CREDD_STORE_CRED = { name = "CREDD_STORE_CRED", fields = {} }
L.CloseSocket = { name = "CloseSocket", topic = "call", fields = {} }
L.CommitTransaction = { name = "CommitTransaction", topic = "call", fields = { { kind = "int", name = "flags" } } }
L.CommitTransactionNoFlags = { name = "CommitTransactionNoFlags", topic = "call", fields = {} }
L.CommitTransactionNoFlags_reply = { name = "CommitTransactionNoFlags_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "notes", count = "?" } } }
L.CommitTransaction_reply = { name = "CommitTransaction_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "notes", count = "?" } } }
L.DAEMONS_OFF = { name = "DAEMONS_OFF", fields = {} }
L.DAEMONS_OFF_FAST = { name = "DAEMONS_OFF_FAST", fields = {} }
L.DAEMONS_OFF_FLEX = { name = "DAEMONS_OFF_FLEX", fields = { { kind = "ad", name = "request" } } }
L.DAEMONS_OFF_FLEX_REPLY = { name = "DAEMONS_OFF_FLEX_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DAEMONS_OFF_PEACEFUL = { name = "DAEMONS_OFF_PEACEFUL", fields = {} }
L.DAEMONS_ON = { name = "DAEMONS_ON", fields = {} }
L.DAEMON_OFF = { name = "DAEMON_OFF", fields = { { kind = "str", name = "subsystem" } } }
L.DAEMON_OFF_FAST = { name = "DAEMON_OFF_FAST", fields = { { kind = "str", name = "subsystem" } } }
L.DAEMON_OFF_PEACEFUL = { name = "DAEMON_OFF_PEACEFUL", fields = { { kind = "str", name = "subsystem" } } }
L.DAEMON_ON = { name = "DAEMON_ON", fields = { { kind = "str", name = "subsystem" } } }
L.DAGMAN_GENERIC = { name = "DAGMAN_GENERIC", fields = { { kind = "rest", name = "request" } } }
L.DAGMAN_GENERIC_REPLY = { name = "DAGMAN_GENERIC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DC_APPROVE_TOKEN_REQUEST = { name = "DC_APPROVE_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.DC_APPROVE_TOKEN_REQUEST_REPLY = { name = "DC_APPROVE_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_AUTHENTICATE = { name = "DC_AUTHENTICATE", fields = { { kind = "ad", name = "policy" } } }
L.DC_AUTO_APPROVE_TOKEN_REQUEST = { name = "DC_AUTO_APPROVE_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.DC_AUTO_APPROVE_TOKEN_REQUEST_REPLY = { name = "DC_AUTO_APPROVE_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_CHILDALIVE = { name = "DC_CHILDALIVE", fields = { { kind = "int", name = "pid" }, { kind = "int", name = "max_hang" }, { kind = "real", name = "lock_delay", count = "?" } } }
L.DC_CONFIG_PERSIST = { name = "DC_CONFIG_PERSIST", fields = { { kind = "str", name = "name" }, { kind = "hidden", name = "assignment" } } }
L.DC_CONFIG_PERSIST_REPLY = { name = "DC_CONFIG_PERSIST_REPLY", fields = { { kind = "int", name = "result" } } }
L.DC_CONFIG_RUNTIME = { name = "DC_CONFIG_RUNTIME", fields = { { kind = "str", name = "name" }, { kind = "hidden", name = "assignment" } } }
L.DC_CONFIG_RUNTIME_REPLY = { name = "DC_CONFIG_RUNTIME_REPLY", fields = { { kind = "int", name = "result" } } }
L.DC_CONFIG_VAL = { name = "DC_CONFIG_VAL", fields = { { kind = "str", name = "name" } } }
L.DC_CONFIG_VAL_REPLY = { name = "DC_CONFIG_VAL_REPLY", fields = { { kind = "hidden", name = "values", count = "*" } } }
L.DC_EXCHANGE_SCITOKEN = { name = "DC_EXCHANGE_SCITOKEN", fields = { { kind = "rest", name = "credential" } } }
L.DC_EXCHANGE_SCITOKEN_REPLY = { name = "DC_EXCHANGE_SCITOKEN_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_FETCH_LOG = { name = "DC_FETCH_LOG", fields = { { kind = "int", name = "type" }, { kind = "str", name = "name" } } }
L.DC_FETCH_LOG_REPLY = { name = "DC_FETCH_LOG_REPLY", fields = { { kind = "int", name = "result" }, { kind = "int", name = "size", count = "?" }, { kind = "int", name = "chunk", count = "?" } } }
L.DC_FINISH_TOKEN_REQUEST = { name = "DC_FINISH_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.DC_FINISH_TOKEN_REQUEST_REPLY = { name = "DC_FINISH_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_GET_SESSION_TOKEN = { name = "DC_GET_SESSION_TOKEN", fields = { { kind = "rest", name = "credential" } } }
L.DC_GET_SESSION_TOKEN_REPLY = { name = "DC_GET_SESSION_TOKEN_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_INVALIDATE_KEY = { name = "DC_INVALIDATE_KEY", fields = { { kind = "str", name = "session" } } }
L.DC_LIST_TOKEN_REQUEST = { name = "DC_LIST_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.DC_LIST_TOKEN_REQUEST_REPLY = { name = "DC_LIST_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_NOP = { name = "DC_NOP", fields = {} }
L.DC_NOP_ADMINISTRATOR = { name = "DC_NOP_ADMINISTRATOR", fields = {} }
L.DC_NOP_ADVERTISE_MASTER = { name = "DC_NOP_ADVERTISE_MASTER", fields = {} }
L.DC_NOP_ADVERTISE_SCHEDD = { name = "DC_NOP_ADVERTISE_SCHEDD", fields = {} }
L.DC_NOP_ADVERTISE_STARTD = { name = "DC_NOP_ADVERTISE_STARTD", fields = {} }
L.DC_NOP_CONFIG = { name = "DC_NOP_CONFIG", fields = {} }
L.DC_NOP_DAEMON = { name = "DC_NOP_DAEMON", fields = {} }
L.DC_NOP_NEGOTIATOR = { name = "DC_NOP_NEGOTIATOR", fields = {} }
L.DC_NOP_OWNER = { name = "DC_NOP_OWNER", fields = {} }
L.DC_NOP_READ = { name = "DC_NOP_READ", fields = {} }
L.DC_NOP_WRITE = { name = "DC_NOP_WRITE", fields = {} }
L.DC_OFF_FAST = { name = "DC_OFF_FAST", fields = {} }
L.DC_OFF_FORCE = { name = "DC_OFF_FORCE", fields = {} }
L.DC_OFF_GRACEFUL = { name = "DC_OFF_GRACEFUL", fields = {} }
L.DC_OFF_PEACEFUL = { name = "DC_OFF_PEACEFUL", fields = {} }
L.DC_PURGE_LOG = { name = "DC_PURGE_LOG", fields = { { kind = "int", name = "cutoff" } } }
L.DC_PURGE_LOG_REPLY = { name = "DC_PURGE_LOG_REPLY", fields = { { kind = "int", name = "result" } } }
L.DC_QUERY_INSTANCE = { name = "DC_QUERY_INSTANCE", fields = {} }
L.DC_QUERY_INSTANCE_REPLY = { name = "DC_QUERY_INSTANCE_REPLY", fields = { { kind = "rest", name = "instance" } } }
L.DC_QUERY_READY = { name = "DC_QUERY_READY", fields = { { kind = "ad", name = "request" } } }
L.DC_QUERY_READY_REPLY = { name = "DC_QUERY_READY_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DC_RAISESIGNAL = { name = "DC_RAISESIGNAL", fields = { { kind = "int", name = "signal" } } }
L.DC_RECONFIG = { name = "DC_RECONFIG", fields = {} }
L.DC_RECONFIG_FULL = { name = "DC_RECONFIG_FULL", fields = {} }
L.DC_SEC_QUERY = { name = "DC_SEC_QUERY", fields = {} }
L.DC_SEC_QUERY_REPLY = { name = "DC_SEC_QUERY_REPLY", fields = { { kind = "ad", name = "result" } } }
L.DC_SERVICEWAITPIDS = { name = "DC_SERVICEWAITPIDS", fields = {} }
L.DC_SET_FORCE_SHUTDOWN = { name = "DC_SET_FORCE_SHUTDOWN", fields = {} }
L.DC_SET_PEACEFUL_SHUTDOWN = { name = "DC_SET_PEACEFUL_SHUTDOWN", fields = {} }
L.DC_SET_READY = { name = "DC_SET_READY", fields = { { kind = "ad", name = "request" } } }
L.DC_START_TOKEN_REQUEST = { name = "DC_START_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.DC_START_TOKEN_REQUEST_REPLY = { name = "DC_START_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.DC_TIME_OFFSET = { name = "DC_TIME_OFFSET", fields = { { kind = "int", name = "times", count = "*" } } }
L.DC_TIME_OFFSET_REPLY = { name = "DC_TIME_OFFSET_REPLY", fields = { { kind = "int", name = "times", count = "*" } } }
L.DEACTIVATE_CLAIM = { name = "DEACTIVATE_CLAIM", fields = { { kind = "secret", name = "claim_id" } } }
L.DEACTIVATE_CLAIM_FINAL_XFER = { name = "DEACTIVATE_CLAIM_FINAL_XFER", fields = { { kind = "secret", name = "claim_id" } } }
L.DEACTIVATE_CLAIM_FINAL_XFER_REPLY = { name = "DEACTIVATE_CLAIM_FINAL_XFER_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DEACTIVATE_CLAIM_FORCIBLY = { name = "DEACTIVATE_CLAIM_FORCIBLY", fields = { { kind = "secret", name = "claim_id" } } }
L.DEACTIVATE_CLAIM_FORCIBLY_REPLY = { name = "DEACTIVATE_CLAIM_FORCIBLY_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DEACTIVATE_CLAIM_JOB_DONE = { name = "DEACTIVATE_CLAIM_JOB_DONE", fields = { { kind = "secret", name = "claim_id" } } }
L.DEACTIVATE_CLAIM_JOB_DONE_REPLY = { name = "DEACTIVATE_CLAIM_JOB_DONE_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DEACTIVATE_CLAIM_REPLY = { name = "DEACTIVATE_CLAIM_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DELEGATE_GSI_CRED_SCHEDD = { name = "DELEGATE_GSI_CRED_SCHEDD", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" } } }
L.DELEGATE_GSI_CRED_SCHEDD_2 = { name = "DELEGATE_GSI_CRED_SCHEDD_2", fields = { { kind = "blob", name = "certificate" } } }
L.DELEGATE_GSI_CRED_SCHEDD_REPLY = { name = "DELEGATE_GSI_CRED_SCHEDD_REPLY", fields = { { kind = "blob", name = "certificate" } } }
L.DELEGATE_GSI_CRED_SCHEDD_REPLY_2 = { name = "DELEGATE_GSI_CRED_SCHEDD_REPLY_2", fields = { { kind = "int", name = "result" } } }
L.DELEGATE_GSI_CRED_STARTD = { name = "DELEGATE_GSI_CRED_STARTD", fields = {} }
L.DELEGATE_GSI_CRED_STARTD_2 = { name = "DELEGATE_GSI_CRED_STARTD_2", fields = { { kind = "rest", name = "credential" } } }
L.DELEGATE_GSI_CRED_STARTD_REPLY = { name = "DELEGATE_GSI_CRED_STARTD_REPLY", fields = { { kind = "int", name = "result" } } }
L.DELEGATE_GSI_CRED_STARTER = { name = "DELEGATE_GSI_CRED_STARTER", fields = {} }
L.DELEGATE_GSI_CRED_STARTER_2 = { name = "DELEGATE_GSI_CRED_STARTER_2", fields = { { kind = "blob", name = "certificate" } } }
L.DELEGATE_GSI_CRED_STARTER_REPLY = { name = "DELEGATE_GSI_CRED_STARTER_REPLY", fields = { { kind = "blob", name = "certificate" } } }
L.DELEGATE_GSI_CRED_STARTER_REPLY_2 = { name = "DELEGATE_GSI_CRED_STARTER_REPLY_2", fields = { { kind = "int", name = "result" } } }
L.DELEGATION = { name = "DELEGATION", fields = { { kind = "blob", name = "certificate" } } }
L.DELETE_USER = { name = "DELETE_USER", fields = { { kind = "str", name = "submitter" } } }
L.DELETE_USERREC = { name = "DELETE_USERREC", fields = { { kind = "int", name = "count" }, { kind = "ad", name = "users", count = "*" } } }
L.DELETE_USERREC_REPLY = { name = "DELETE_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DIRECT_ATTACH = { name = "DIRECT_ATTACH", fields = { { kind = "ad", name = "request" }, { kind = "claim", name = "slots", count = "*" } } }
L.DIRECT_ATTACH_REPLY = { name = "DIRECT_ATTACH_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DISABLE_USERREC = { name = "DISABLE_USERREC", fields = { { kind = "int", name = "count" }, { kind = "ad", name = "users", count = "*" } } }
L.DISABLE_USERREC_REPLY = { name = "DISABLE_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DONE = { name = "DONE", fields = { { kind = "int", name = "result" } } }
L.DRAIN_JOBS = { name = "DRAIN_JOBS", fields = { { kind = "ad", name = "request" } } }
L.DRAIN_JOBS_REPLY = { name = "DRAIN_JOBS_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.DeleteAttribute = { name = "DeleteAttribute", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "name" } } }
L.DeleteAttribute_reply = { name = "DeleteAttribute_reply", fields = { { kind = "int", name = "rval" } } }
L.DestroyCluster = { name = "DestroyCluster", topic = "call", fields = { { kind = "int", name = "cluster" } } }
L.DestroyClusterByConstraint = { name = "DestroyClusterByConstraint", topic = "call", fields = { { kind = "str", name = "constraint" } } }
L.DestroyClusterByConstraint_reply = { name = "DestroyClusterByConstraint_reply", fields = { { kind = "int", name = "rval" } } }
L.DestroyCluster_reply = { name = "DestroyCluster_reply", fields = { { kind = "int", name = "rval" } } }
L.DestroyProc = { name = "DestroyProc", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" } } }
L.DestroyProc_reply = { name = "DestroyProc_reply", fields = { { kind = "int", name = "rval" } } }
L.EDIT_USERREC = { name = "EDIT_USERREC", fields = { { kind = "int", name = "count" }, { kind = "ad", name = "users", count = "*" } } }
L.EDIT_USERREC_REPLY = { name = "EDIT_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.ENABLE_USERREC = { name = "ENABLE_USERREC", fields = { { kind = "int", name = "count" }, { kind = "ad", name = "users", count = "*" } } }
L.ENABLE_USERREC_REPLY = { name = "ENABLE_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.END_NEGOTIATE = { name = "END_NEGOTIATE", fields = {} }
L.EXPORT_JOBS = { name = "EXPORT_JOBS", fields = { { kind = "ad", name = "request" } } }
L.EXPORT_JOBS_REPLY = { name = "EXPORT_JOBS_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.FETCH_PROXY_DELEGATION = { name = "FETCH_PROXY_DELEGATION", fields = { { kind = "hidden", name = "transfer_id" } } }
L.FETCH_PROXY_DELEGATION_2 = { name = "FETCH_PROXY_DELEGATION_2", fields = { { kind = "blob", name = "certificate" } } }
L.FETCH_PROXY_DELEGATION_REPLY = { name = "FETCH_PROXY_DELEGATION_REPLY", fields = { { kind = "int", name = "result" } } }
L.FETCH_PROXY_DELEGATION_REPLY_2 = { name = "FETCH_PROXY_DELEGATION_REPLY_2", fields = { { kind = "blob", name = "certificate" } } }
L.FILETRANS_DOWNLOAD = { name = "FILETRANS_DOWNLOAD", fields = { { kind = "secret", name = "transfer_key" } } }
L.FILETRANS_UPLOAD = { name = "FILETRANS_UPLOAD", fields = { { kind = "secret", name = "transfer_key" } } }
L.FILE_DATA = { name = "FILE_DATA", fields = { { kind = "int", name = "delivered" }, { kind = "int", name = "chunk", count = "?" } } }
L.FILE_EMPTY = { name = "FILE_EMPTY", fields = { { kind = "int", name = "marker" } } }
L.FILE_MODE = { name = "FILE_MODE", fields = { { kind = "int", name = "mode" } } }
L.FILE_NAME = { name = "FILE_NAME", fields = { { kind = "str", name = "name" }, { kind = "int", name = "mode_or_size", count = "?" }, { kind = "int", name = "chunk", count = "?" } } }
L.FILE_SIZE = { name = "FILE_SIZE", fields = { { kind = "int", name = "size" }, { kind = "int", name = "chunk", count = "?" } } }
L.FILE_URL = { name = "FILE_URL", fields = { { kind = "str", name = "url" } } }
L.GET_CEILING = { name = "GET_CEILING", fields = {} }
L.GET_CONTACT_INFO = { name = "GET_CONTACT_INFO", fields = { { kind = "ad", name = "request" } } }
L.GET_CONTACT_INFO_REPLY = { name = "GET_CONTACT_INFO_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.GET_FLOOR = { name = "GET_FLOOR", fields = {} }
L.GET_HISTORY = { name = "GET_HISTORY", topic = "query", fields = { { kind = "ad", name = "request" } } }
L.GET_HISTORY_REPLY = { name = "GET_HISTORY_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.GET_JOB_CONNECT_INFO = { name = "GET_JOB_CONNECT_INFO", fields = { { kind = "ad", name = "request" } } }
L.GET_JOB_CONNECT_INFO_REPLY = { name = "GET_JOB_CONNECT_INFO_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.GET_PRIORITY = { name = "GET_PRIORITY", fields = {} }
L.GET_PRIORITY_REPLY = { name = "GET_PRIORITY_REPLY", fields = { { kind = "bare", name = "priorities" } } }
L.GET_PRIORITY_ROLLUP = { name = "GET_PRIORITY_ROLLUP", fields = {} }
L.GET_PRIORITY_ROLLUP_REPLY = { name = "GET_PRIORITY_ROLLUP_REPLY", fields = { { kind = "bare", name = "priorities" } } }
L.GET_RESLIST = { name = "GET_RESLIST", fields = { { kind = "str", name = "submitter" } } }
L.GET_RESLIST_REPLY = { name = "GET_RESLIST_REPLY", fields = { { kind = "bare", name = "resources" } } }
L.GIVE_MATCHES = { name = "GIVE_MATCHES", fields = { { kind = "int", name = "cluster" }, { kind = "hidden", name = "claim_id" } } }
L.GIVE_MATCHES_REPLY = { name = "GIVE_MATCHES_REPLY", fields = { { kind = "rest", name = "matches" } } }
L.GIVE_STATE = { name = "GIVE_STATE", fields = {} }
L.GIVE_STATE_REPLY = { name = "GIVE_STATE_REPLY", fields = { { kind = "str", name = "state" } } }
L.GIVE_TOTALS_CLASSAD = { name = "GIVE_TOTALS_CLASSAD", fields = {} }
L.GIVE_TOTALS_CLASSAD_REPLY = { name = "GIVE_TOTALS_CLASSAD_REPLY", fields = { { kind = "ad", name = "totals" } } }
L.GO_AHEAD = { name = "GO_AHEAD", fields = { { kind = "ad", name = "ad" } } }
L.GRIDMAN_CHECK_LEASES = { name = "GRIDMAN_CHECK_LEASES", fields = {} }
L.GetAllJobsByConstraint = { name = "GetAllJobsByConstraint", topic = "call", fields = { { kind = "str", name = "constraint" }, { kind = "str", name = "projection" } } }
L.GetAllJobsByConstraint_reply = { name = "GetAllJobsByConstraint_reply", fields = { { kind = "ad", name = "jobs", count = "[", tag = 0 }, { kind = "int", name = "rval" }, { kind = "int", name = "errno" } } }
L.GetAttributeExpr = { name = "GetAttributeExpr", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "name" } } }
L.GetAttributeExpr_reply = { name = "GetAttributeExpr_reply", fields = { { kind = "int", name = "rval" }, { kind = "hidden", name = "value" } } }
L.GetAttributeFloat = { name = "GetAttributeFloat", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "name" } } }
L.GetAttributeFloat_reply = { name = "GetAttributeFloat_reply", fields = { { kind = "int", name = "rval" }, { kind = "real", name = "value" } } }
L.GetAttributeInt = { name = "GetAttributeInt", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "name" } } }
L.GetAttributeInt_reply = { name = "GetAttributeInt_reply", fields = { { kind = "int", name = "rval" }, { kind = "int", name = "value" } } }
L.GetAttributeString = { name = "GetAttributeString", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "name" } } }
L.GetAttributeString_reply = { name = "GetAttributeString_reply", fields = { { kind = "int", name = "rval" }, { kind = "hidden", name = "value" } } }
L.GetCapabilities = { name = "GetCapabilities", topic = "call", fields = { { kind = "int", name = "mask" } } }
L.GetCapabilities_reply = { name = "GetCapabilities_reply", fields = { { kind = "ad", name = "capabilities" } } }
L.GetDirtyAttributes = { name = "GetDirtyAttributes", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" } } }
L.GetDirtyAttributes_reply = { name = "GetDirtyAttributes_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.GetJobAd = { name = "GetJobAd", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" } } }
L.GetJobAd_reply = { name = "GetJobAd_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.GetJobByConstraint = { name = "GetJobByConstraint", topic = "call", fields = { { kind = "str", name = "constraint" } } }
L.GetJobByConstraint_reply = { name = "GetJobByConstraint_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.GetNextDirtyJobByConstraint = { name = "GetNextDirtyJobByConstraint", topic = "call", fields = { { kind = "int", name = "first" }, { kind = "str", name = "constraint" } } }
L.GetNextDirtyJobByConstraint_reply = { name = "GetNextDirtyJobByConstraint_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.GetNextJob = { name = "GetNextJob", topic = "call", fields = { { kind = "int", name = "first" } } }
L.GetNextJobByConstraint = { name = "GetNextJobByConstraint", topic = "call", fields = { { kind = "int", name = "first" }, { kind = "str", name = "constraint" } } }
L.GetNextJobByConstraint_reply = { name = "GetNextJobByConstraint_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.GetNextJob_reply = { name = "GetNextJob_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.HAD_AFTER_ELECTION_STATE = { name = "HAD_AFTER_ELECTION_STATE", fields = { { kind = "str", name = "address" } } }
L.HAD_AFTER_LEADER_STATE = { name = "HAD_AFTER_LEADER_STATE", fields = { { kind = "str", name = "address" } } }
L.HAD_ALIVE_CMD = { name = "HAD_ALIVE_CMD", fields = { { kind = "ad", name = "request" } } }
L.HAD_BEFORE_PASSIVE_STATE = { name = "HAD_BEFORE_PASSIVE_STATE", fields = { { kind = "str", name = "address" } } }
L.HAD_IN_LEADER_STATE = { name = "HAD_IN_LEADER_STATE", fields = { { kind = "str", name = "address" } } }
L.HAD_SEND_ID_CMD = { name = "HAD_SEND_ID_CMD", fields = { { kind = "ad", name = "request" } } }
L.IMPERSONATION_TOKEN_REQUEST = { name = "IMPERSONATION_TOKEN_REQUEST", fields = { { kind = "rest", name = "credential" } } }
L.IMPERSONATION_TOKEN_REQUEST_REPLY = { name = "IMPERSONATION_TOKEN_REQUEST_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.IMPORT_EXPORTED_JOB_RESULTS = { name = "IMPORT_EXPORTED_JOB_RESULTS", fields = { { kind = "ad", name = "request" } } }
L.IMPORT_EXPORTED_JOB_RESULTS_REPLY = { name = "IMPORT_EXPORTED_JOB_RESULTS_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.INVALIDATE_ACCOUNTING_ADS = { name = "INVALIDATE_ACCOUNTING_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_ADS_GENERIC = { name = "INVALIDATE_ADS_GENERIC", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_CKPT_SRVR_ADS = { name = "INVALIDATE_CKPT_SRVR_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_COLLECTOR_ADS = { name = "INVALIDATE_COLLECTOR_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_GRID_ADS = { name = "INVALIDATE_GRID_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_HAD_ADS = { name = "INVALIDATE_HAD_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_LICENSE_ADS = { name = "INVALIDATE_LICENSE_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_MASTER_ADS = { name = "INVALIDATE_MASTER_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_NEGOTIATOR_ADS = { name = "INVALIDATE_NEGOTIATOR_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_SCHEDD_ADS = { name = "INVALIDATE_SCHEDD_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_STARTD_ADS = { name = "INVALIDATE_STARTD_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_STORAGE_ADS = { name = "INVALIDATE_STORAGE_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.INVALIDATE_SUBMITTOR_ADS = { name = "INVALIDATE_SUBMITTOR_ADS", topic = "invalidate", fields = { { kind = "ad", name = "ad" } } }
L.InitializeConnection = { name = "InitializeConnection", topic = "call", fields = {} }
L.InitializeReadOnlyConnection = { name = "InitializeReadOnlyConnection", topic = "call", fields = {} }
L.JOB_INFO = { name = "JOB_INFO", fields = { { kind = "ad", name = "job" } } }
L.LOCAL_STATUS = { name = "LOCAL_STATUS", fields = {} }
L.MANAGE_CEILING = { name = "MANAGE_CEILING", fields = { { kind = "ad", name = "request" } } }
L.MANAGE_CEILING_REPLY = { name = "MANAGE_CEILING_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.MANAGE_FLOOR = { name = "MANAGE_FLOOR", fields = { { kind = "ad", name = "request" } } }
L.MANAGE_FLOOR_REPLY = { name = "MANAGE_FLOOR_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.MANAGE_PRIORITY_FACTOR = { name = "MANAGE_PRIORITY_FACTOR", fields = { { kind = "ad", name = "request" } } }
L.MANAGE_PRIORITY_FACTOR_REPLY = { name = "MANAGE_PRIORITY_FACTOR_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.MASTER_OFF = { name = "MASTER_OFF", fields = {} }
L.MASTER_OFF_FAST = { name = "MASTER_OFF_FAST", fields = {} }
L.MATCH_INFO = { name = "MATCH_INFO", fields = { { kind = "secret", name = "claim_id" } } }
L.MERGE_STARTD_AD = { name = "MERGE_STARTD_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.MPI_START_COMRADE = { name = "MPI_START_COMRADE", fields = {} }
L.NEGOTIATE = { name = "NEGOTIATE", fields = { { kind = "ad", name = "request" } } }
L.NEGOTIATE_OWNER = { name = "NEGOTIATE_OWNER", fields = { { kind = "str", name = "owner" } } }
L.NEGOTIATE_WITH_SIGATTRS = { name = "NEGOTIATE_WITH_SIGATTRS", fields = { { kind = "str", name = "owner" }, { kind = "str", name = "attributes" } } }
L.NO_MORE_JOBS = { name = "NO_MORE_JOBS", fields = {} }
L.NewCluster = { name = "NewCluster", topic = "call", fields = {} }
L.NewCluster_reply = { name = "NewCluster_reply", fields = { { kind = "int", name = "rval" } } }
L.NewProc = { name = "NewProc", topic = "call", fields = { { kind = "int", name = "cluster" } } }
L.NewProc_reply = { name = "NewProc_reply", fields = { { kind = "int", name = "rval" } } }
L.OPAQUE = { name = "OPAQUE", fields = { { kind = "rest", name = "data" } } }
L.PERMISSION = { name = "PERMISSION", fields = { { kind = "secret", name = "claim_id" } } }
L.PERMISSION_AND_AD = { name = "PERMISSION_AND_AD", fields = { { kind = "secret", name = "claim_id" }, { kind = "ad", name = "slot" } } }
L.PLACEMENT_QUERY_AUTHORIZATIONS = { name = "PLACEMENT_QUERY_AUTHORIZATIONS", fields = { { kind = "ad", name = "request" } } }
L.PLACEMENT_QUERY_AUTHORIZATIONS_REPLY = { name = "PLACEMENT_QUERY_AUTHORIZATIONS_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.PLACEMENT_QUERY_TOKENS = { name = "PLACEMENT_QUERY_TOKENS", fields = { { kind = "rest", name = "credential" } } }
L.PLACEMENT_QUERY_TOKENS_REPLY = { name = "PLACEMENT_QUERY_TOKENS_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.PLACEMENT_QUERY_USERS = { name = "PLACEMENT_QUERY_USERS", fields = { { kind = "ad", name = "request" } } }
L.PLACEMENT_QUERY_USERS_REPLY = { name = "PLACEMENT_QUERY_USERS_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.PLACEMENT_USER_LOGIN = { name = "PLACEMENT_USER_LOGIN", fields = { { kind = "rest", name = "credential" } } }
L.PLACEMENT_USER_LOGIN_REPLY = { name = "PLACEMENT_USER_LOGIN_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.POLICY = { name = "POLICY", fields = { { kind = "ad", name = "policy" } } }
L.QMGMT_READ_CMD = { name = "QMGMT_READ_CMD", fields = {} }
L.QMGMT_WRITE_CMD = { name = "QMGMT_WRITE_CMD", fields = {} }
L.QUERY_ACCOUNTING_ADS = { name = "QUERY_ACCOUNTING_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_ACCOUNTING_ADS_REPLY = { name = "QUERY_ACCOUNTING_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_ANY_ADS = { name = "QUERY_ANY_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_ANY_ADS_REPLY = { name = "QUERY_ANY_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_CKPT_SRVR_ADS = { name = "QUERY_CKPT_SRVR_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_CKPT_SRVR_ADS_REPLY = { name = "QUERY_CKPT_SRVR_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_COLLECTOR_ADS = { name = "QUERY_COLLECTOR_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_COLLECTOR_ADS_REPLY = { name = "QUERY_COLLECTOR_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_GENERIC_ADS = { name = "QUERY_GENERIC_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_GENERIC_ADS_REPLY = { name = "QUERY_GENERIC_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_GRID_ADS = { name = "QUERY_GRID_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_GRID_ADS_REPLY = { name = "QUERY_GRID_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_HAD_ADS = { name = "QUERY_HAD_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_HAD_ADS_REPLY = { name = "QUERY_HAD_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_HIST_CKPTSRVR = { name = "QUERY_HIST_CKPTSRVR", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_CKPTSRVR_LIST = { name = "QUERY_HIST_CKPTSRVR_LIST", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_CKPTSRVR_LIST_REPLY = { name = "QUERY_HIST_CKPTSRVR_LIST_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_CKPTSRVR_REPLY = { name = "QUERY_HIST_CKPTSRVR_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_GROUPS = { name = "QUERY_HIST_GROUPS", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_GROUPS_LIST = { name = "QUERY_HIST_GROUPS_LIST", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_GROUPS_LIST_REPLY = { name = "QUERY_HIST_GROUPS_LIST_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_GROUPS_REPLY = { name = "QUERY_HIST_GROUPS_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_STARTD = { name = "QUERY_HIST_STARTD", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_STARTD_LIST = { name = "QUERY_HIST_STARTD_LIST", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_STARTD_LIST_REPLY = { name = "QUERY_HIST_STARTD_LIST_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_STARTD_REPLY = { name = "QUERY_HIST_STARTD_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_SUBMITTOR = { name = "QUERY_HIST_SUBMITTOR", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_SUBMITTORGROUPS = { name = "QUERY_HIST_SUBMITTORGROUPS", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_SUBMITTORGROUPS_LIST = { name = "QUERY_HIST_SUBMITTORGROUPS_LIST", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_SUBMITTORGROUPS_LIST_REPLY = { name = "QUERY_HIST_SUBMITTORGROUPS_LIST_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_SUBMITTORGROUPS_REPLY = { name = "QUERY_HIST_SUBMITTORGROUPS_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_SUBMITTOR_LIST = { name = "QUERY_HIST_SUBMITTOR_LIST", fields = { { kind = "int", name = "from_time" }, { kind = "int", name = "to_time" }, { kind = "int", name = "options" }, { kind = "str", name = "name" } } }
L.QUERY_HIST_SUBMITTOR_LIST_REPLY = { name = "QUERY_HIST_SUBMITTOR_LIST_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_HIST_SUBMITTOR_REPLY = { name = "QUERY_HIST_SUBMITTOR_REPLY", fields = { { kind = "str", name = "lines", count = "*" } } }
L.QUERY_JOB_ADS = { name = "QUERY_JOB_ADS", topic = "query", fields = { { kind = "ad", name = "request" } } }
L.QUERY_JOB_ADS_REPLY = { name = "QUERY_JOB_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.QUERY_JOB_ADS_WITH_AUTH = { name = "QUERY_JOB_ADS_WITH_AUTH", topic = "query", fields = { { kind = "ad", name = "request" } } }
L.QUERY_JOB_ADS_WITH_AUTH_REPLY = { name = "QUERY_JOB_ADS_WITH_AUTH_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.QUERY_LICENSE_ADS = { name = "QUERY_LICENSE_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_LICENSE_ADS_REPLY = { name = "QUERY_LICENSE_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_MASTER_ADS = { name = "QUERY_MASTER_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_MASTER_ADS_REPLY = { name = "QUERY_MASTER_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_MULTIPLE_ADS = { name = "QUERY_MULTIPLE_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_MULTIPLE_ADS_REPLY = { name = "QUERY_MULTIPLE_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_MULTIPLE_PVT_ADS = { name = "QUERY_MULTIPLE_PVT_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_MULTIPLE_PVT_ADS_REPLY = { name = "QUERY_MULTIPLE_PVT_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_NEGOTIATOR_ADS = { name = "QUERY_NEGOTIATOR_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_NEGOTIATOR_ADS_REPLY = { name = "QUERY_NEGOTIATOR_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_OCU_FROM_USERREC = { name = "QUERY_OCU_FROM_USERREC", fields = { { kind = "ad", name = "request" } } }
L.QUERY_OCU_FROM_USERREC_REPLY = { name = "QUERY_OCU_FROM_USERREC_REPLY", fields = { { kind = "int", name = "count" }, { kind = "ad", name = "ads", count = "*" } } }
L.QUERY_SCHEDD_ADS = { name = "QUERY_SCHEDD_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_SCHEDD_ADS_REPLY = { name = "QUERY_SCHEDD_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_SCHEDD_HISTORY = { name = "QUERY_SCHEDD_HISTORY", topic = "query", fields = { { kind = "ad", name = "request" } } }
L.QUERY_SCHEDD_HISTORY_REPLY = { name = "QUERY_SCHEDD_HISTORY_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.QUERY_STARTD_ADS = { name = "QUERY_STARTD_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_STARTD_ADS_REPLY = { name = "QUERY_STARTD_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_STARTD_PVT_ADS = { name = "QUERY_STARTD_PVT_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_STARTD_PVT_ADS_REPLY = { name = "QUERY_STARTD_PVT_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_STARTUP_LIMITS = { name = "QUERY_STARTUP_LIMITS", fields = { { kind = "ad", name = "request" } } }
L.QUERY_STARTUP_LIMITS_REPLY = { name = "QUERY_STARTUP_LIMITS_REPLY", fields = { { kind = "ad", name = "limit" } } }
L.QUERY_STORAGE_ADS = { name = "QUERY_STORAGE_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_STORAGE_ADS_REPLY = { name = "QUERY_STORAGE_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_SUBMITTOR_ADS = { name = "QUERY_SUBMITTOR_ADS", topic = "query", fields = { { kind = "ad", name = "query" } } }
L.QUERY_SUBMITTOR_ADS_REPLY = { name = "QUERY_SUBMITTOR_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "[", tag = 1 }, { kind = "int", name = "end" } } }
L.QUERY_USERREC_ADS = { name = "QUERY_USERREC_ADS", topic = "query", fields = { { kind = "ad", name = "request" } } }
L.QUERY_USERREC_ADS_REPLY = { name = "QUERY_USERREC_ADS_REPLY", fields = { { kind = "ad", name = "ads", count = "*" } } }
L.REACTIVATE_CLAIM_CHECK = { name = "REACTIVATE_CLAIM_CHECK", fields = { { kind = "secret", name = "claim_id" } } }
L.REACTIVATE_CLAIM_CHECK_REPLY = { name = "REACTIVATE_CLAIM_CHECK_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.REASSIGN_SLOT = { name = "REASSIGN_SLOT", fields = { { kind = "ad", name = "request" } } }
L.REASSIGN_SLOT_REPLY = { name = "REASSIGN_SLOT_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.RECYCLE_SHADOW = { name = "RECYCLE_SHADOW", fields = { { kind = "int", name = "pid" }, { kind = "int", name = "exit_reason" } } }
L.RECYCLE_SHADOW_2 = { name = "RECYCLE_SHADOW_2", fields = { { kind = "int", name = "ok" } } }
L.RECYCLE_SHADOW_REPLY = { name = "RECYCLE_SHADOW_REPLY", fields = { { kind = "int", name = "found" }, { kind = "ad", name = "job", count = "?" } } }
L.REHOME = { name = "REHOME", fields = { { kind = "ad", name = "request" } } }
L.REHOME_REPLY = { name = "REHOME_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.REJECTED = { name = "REJECTED", fields = {} }
L.REJECTED_WITH_REASON = { name = "REJECTED_WITH_REASON", fields = { { kind = "str", name = "reason" }, { kind = "ad", name = "details", count = "?" } } }
L.RELEASE_CLAIM = { name = "RELEASE_CLAIM", fields = { { kind = "secret", name = "claim_id" } } }
L.RELEASE_CLAIM_REPLY = { name = "RELEASE_CLAIM_REPLY", fields = { { kind = "int", name = "result" } } }
L.REMOVE_OCU_FROM_USERREC = { name = "REMOVE_OCU_FROM_USERREC", fields = { { kind = "ad", name = "request" } } }
L.REMOVE_OCU_FROM_USERREC_REPLY = { name = "REMOVE_OCU_FROM_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.REPLICATION_GIVING_UP_VERSION = { name = "REPLICATION_GIVING_UP_VERSION", fields = { { kind = "str", name = "address" }, { kind = "int", name = "gid" }, { kind = "int", name = "clock" }, { kind = "str", name = "version_address" }, { kind = "int", name = "is_primary" }, { kind = "int", name = "state", count = "?" } } }
L.REPLICATION_LEADER_VERSION = { name = "REPLICATION_LEADER_VERSION", fields = { { kind = "str", name = "address" }, { kind = "int", name = "gid" }, { kind = "int", name = "clock" }, { kind = "str", name = "version_address" }, { kind = "int", name = "is_primary" }, { kind = "int", name = "state", count = "?" } } }
L.REPLICATION_NEWLY_JOINED_VERSION = { name = "REPLICATION_NEWLY_JOINED_VERSION", fields = { { kind = "str", name = "address" }, { kind = "int", name = "gid" }, { kind = "int", name = "clock" }, { kind = "str", name = "version_address" }, { kind = "int", name = "is_primary" }, { kind = "int", name = "state", count = "?" } } }
L.REPLICATION_SOLICIT_VERSION = { name = "REPLICATION_SOLICIT_VERSION", fields = { { kind = "str", name = "address" } } }
L.REPLICATION_SOLICIT_VERSION_REPLY = { name = "REPLICATION_SOLICIT_VERSION_REPLY", fields = { { kind = "str", name = "address" }, { kind = "int", name = "gid" }, { kind = "int", name = "clock" }, { kind = "str", name = "version_address" }, { kind = "int", name = "is_primary" }, { kind = "int", name = "state", count = "?" } } }
L.REPLICATION_TRANSFER_FILE = { name = "REPLICATION_TRANSFER_FILE", fields = { { kind = "str", name = "address" } } }
L.REPLICATION_TRANSFER_FILE_NEW = { name = "REPLICATION_TRANSFER_FILE_NEW", fields = { { kind = "str", name = "address" } } }
L.REQUEST_CLAIM = { name = "REQUEST_CLAIM", fields = { { kind = "secret", name = "claim_id" }, { kind = "ad", name = "job" }, { kind = "str", name = "schedd", count = "?" }, { kind = "int", name = "alive_interval", count = "?" }, { kind = "int", name = "count", count = "?" }, { kind = "secret", name = "extra_claims", count = "*" } } }
L.REQUEST_CLAIM_REPLY = { name = "REQUEST_CLAIM_REPLY", fields = { { kind = "claim", name = "slots", count = "[", tag = 7 }, { kind = "int", name = "code" }, { kind = "claim", name = "leftovers", count = "?" } } }
L.REQUEST_SANDBOX_LOCATION = { name = "REQUEST_SANDBOX_LOCATION", fields = {} }
L.RESCHEDULE = { name = "RESCHEDULE", fields = {} }
L.RESET_ALL_USAGE = { name = "RESET_ALL_USAGE", fields = {} }
L.RESET_USAGE = { name = "RESET_USAGE", fields = { { kind = "str", name = "submitter" } } }
L.RESET_USERREC = { name = "RESET_USERREC", fields = { { kind = "int", name = "count" }, { kind = "ad", name = "users", count = "*" } } }
L.RESET_USERREC_REPLY = { name = "RESET_USERREC_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.RESTART = { name = "RESTART", fields = {} }
L.RESTART_PEACEFUL = { name = "RESTART_PEACEFUL", fields = {} }
L.RESUMED = { name = "RESUMED", fields = { { kind = "ad", name = "reply" } } }
L.SANDBOX_COUNT = { name = "SANDBOX_COUNT", fields = { { kind = "int", name = "count" } } }
L.SANDBOX_JOB = { name = "SANDBOX_JOB", fields = { { kind = "ad", name = "job" } } }
L.SEALED = { name = "SEALED", fields = {} }
L.SEND_JOB_INFO = { name = "SEND_JOB_INFO", fields = {} }
L.SEND_RESOURCE_REQUEST_LIST = { name = "SEND_RESOURCE_REQUEST_LIST", fields = { { kind = "int", name = "count" } } }
L.SESSION = { name = "SESSION", fields = { { kind = "ad", name = "session" } } }
L.SET_ACCUMUSAGE = { name = "SET_ACCUMUSAGE", fields = { { kind = "str", name = "submitter" }, { kind = "real", name = "value" } } }
L.SET_BEGINTIME = { name = "SET_BEGINTIME", fields = { { kind = "str", name = "submitter" }, { kind = "int", name = "value" } } }
L.SET_CEILING = { name = "SET_CEILING", fields = { { kind = "str", name = "submitter" }, { kind = "int", name = "value" } } }
L.SET_FLOOR = { name = "SET_FLOOR", fields = { { kind = "str", name = "submitter" }, { kind = "int", name = "value" } } }
L.SET_LASTTIME = { name = "SET_LASTTIME", fields = { { kind = "str", name = "submitter" }, { kind = "int", name = "value" } } }
L.SET_PRIORITY = { name = "SET_PRIORITY", fields = { { kind = "str", name = "submitter" }, { kind = "real", name = "value" } } }
L.SET_PRIORITYFACTOR = { name = "SET_PRIORITYFACTOR", fields = { { kind = "str", name = "submitter" }, { kind = "real", name = "value" } } }
L.SET_PRIORITYFACTOR_REPLY = { name = "SET_PRIORITYFACTOR_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.SET_SHUTDOWN_PROGRAM = { name = "SET_SHUTDOWN_PROGRAM", fields = { { kind = "str", name = "program" } } }
L.SHADOW_UPDATEINFO = { name = "SHADOW_UPDATEINFO", fields = { { kind = "ad", name = "update" } } }
L.SHARED_PORT_CONNECT = { name = "SHARED_PORT_CONNECT", fields = { { kind = "str", name = "id" }, { kind = "str", name = "client" }, { kind = "int", name = "deadline", count = "?" }, { kind = "int", name = "count", count = "?" }, { kind = "str", name = "more", count = "*" } } }
L.SHARED_PORT_PASS_SOCK = { name = "SHARED_PORT_PASS_SOCK", fields = {} }
L.SPOOL_JOBS = { name = "SPOOL_JOBS", fields = { { kind = "int", name = "ids", count = "*" } } }
L.SPOOL_JOB_FILES = { name = "SPOOL_JOB_FILES", fields = { { kind = "int", name = "count" } } }
L.SPOOL_JOB_FILES_WITH_PERMS = { name = "SPOOL_JOB_FILES_WITH_PERMS", fields = { { kind = "str", name = "version" }, { kind = "int", name = "count" } } }
L.SQUAWK = { name = "SQUAWK", fields = {} }
L.STARTER_PEEK = { name = "STARTER_PEEK", fields = { { kind = "ad", name = "request" } } }
L.STARTER_PEEK_REPLY = { name = "STARTER_PEEK_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.STARTER_SECRETS = { name = "STARTER_SECRETS", fields = { { kind = "rest", name = "secrets" } } }
L.STARTER_SLOT = { name = "STARTER_SLOT", fields = { { kind = "ad", name = "ad" }, { kind = "ad", name = "overlay", count = "?" } } }
L.STARTER_UPDATE = { name = "STARTER_UPDATE", fields = { { kind = "int", name = "kind" }, { kind = "ad", name = "ad" } } }
L.STARTER_UPDATE_REPLY = { name = "STARTER_UPDATE_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.STARTER_VACATE_JOB = { name = "STARTER_VACATE_JOB", fields = { { kind = "str", name = "reason" }, { kind = "int", name = "code" }, { kind = "int", name = "subcode" }, { kind = "int", name = "soft" } } }
L.STARTER_VACATE_JOB_REPLY = { name = "STARTER_VACATE_JOB_REPLY", fields = { { kind = "int", name = "success" } } }
L.START_AGENT = { name = "START_AGENT", fields = {} }
L.START_SSHD = { name = "START_SSHD", fields = { { kind = "ad", name = "request" } } }
L.START_SSHD_REPLY = { name = "START_SSHD_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.STORE_CRED = { name = "STORE_CRED", fields = { { kind = "rest", name = "credential" } } }
L.STORE_CRED_REPLY = { name = "STORE_CRED_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.STORE_POOL_CRED = { name = "STORE_POOL_CRED", fields = { { kind = "rest", name = "credential" } } }
L.STORE_POOL_CRED_REPLY = { name = "STORE_POOL_CRED_REPLY", fields = { { kind = "rest", name = "reply" } } }
L.SUSPEND_CLAIM = { name = "SUSPEND_CLAIM", fields = { { kind = "secret", name = "claim_id" } } }
L.SendJobQueueAd = { name = "SendJobQueueAd", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "type" }, { kind = "int", name = "flags" }, { kind = "ad", name = "ad" } } }
L.SendJobQueueAd_reply = { name = "SendJobQueueAd_reply", fields = { { kind = "int", name = "rval" } } }
L.SendMaterializeData = { name = "SendMaterializeData", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "flags" }, { kind = "rest", name = "data" } } }
L.SendMaterializeData_reply = { name = "SendMaterializeData_reply", fields = { { kind = "str", name = "file" }, { kind = "int", name = "count" }, { kind = "int", name = "rval" }, { kind = "int", name = "errno", count = "?" } } }
L.SendSpoolFile = { name = "SendSpoolFile", topic = "call", fields = { { kind = "str", name = "name" } } }
L.SendSpoolFileIfNeeded = { name = "SendSpoolFileIfNeeded", topic = "call", fields = { { kind = "ad", name = "request" } } }
L.SendSpoolFileIfNeeded_reply = { name = "SendSpoolFileIfNeeded_reply", fields = { { kind = "int", name = "rval" } } }
L.SendSpoolFile_reply = { name = "SendSpoolFile_reply", fields = { { kind = "int", name = "rval" } } }
L.SetAllowProtectedAttrChanges = { name = "SetAllowProtectedAttrChanges", topic = "call", fields = { { kind = "int", name = "allow" } } }
L.SetAllowProtectedAttrChanges_reply = { name = "SetAllowProtectedAttrChanges_reply", fields = { { kind = "int", name = "rval" } } }
L.SetAttribute = { name = "SetAttribute", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "value" }, { kind = "str", name = "name" } } }
L.SetAttribute2 = { name = "SetAttribute2", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "value" }, { kind = "str", name = "name" }, { kind = "byte", name = "flags" } } }
L.SetAttribute2_reply = { name = "SetAttribute2_reply", fields = { { kind = "int", name = "rval" } } }
L.SetAttributeByConstraint = { name = "SetAttributeByConstraint", topic = "call", fields = { { kind = "str", name = "constraint" }, { kind = "str", name = "value" }, { kind = "str", name = "name" } } }
L.SetAttributeByConstraint2 = { name = "SetAttributeByConstraint2", topic = "call", fields = { { kind = "str", name = "constraint" }, { kind = "str", name = "value" }, { kind = "str", name = "name" }, { kind = "byte", name = "flags" } } }
L.SetAttributeByConstraint2_reply = { name = "SetAttributeByConstraint2_reply", fields = { { kind = "int", name = "rval" } } }
L.SetAttributeByConstraint_reply = { name = "SetAttributeByConstraint_reply", fields = { { kind = "int", name = "rval" } } }
L.SetAttribute_reply = { name = "SetAttribute_reply", fields = { { kind = "int", name = "rval" } } }
L.SetEffectiveOwner = { name = "SetEffectiveOwner", topic = "call", fields = { { kind = "str", name = "owner" } } }
L.SetEffectiveOwner_reply = { name = "SetEffectiveOwner_reply", fields = { { kind = "int", name = "rval" } } }
L.SetJobFactory = { name = "SetJobFactory", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "count" }, { kind = "str", name = "file" }, { kind = "hidden", name = "text" } } }
L.SetJobFactory_reply = { name = "SetJobFactory_reply", fields = { { kind = "int", name = "rval" } } }
L.SetTimerAttribute = { name = "SetTimerAttribute", topic = "call", fields = { { kind = "int", name = "cluster" }, { kind = "int", name = "proc" }, { kind = "str", name = "name" }, { kind = "int", name = "seconds" } } }
L.SetTimerAttribute_reply = { name = "SetTimerAttribute_reply", fields = { { kind = "int", name = "rval" } } }
L.TRANSFER_ACK = { name = "TRANSFER_ACK", fields = { { kind = "ad", name = "ad" } } }
L.TRANSFER_DATA = { name = "TRANSFER_DATA", fields = { { kind = "str", name = "constraint" } } }
L.TRANSFER_DATA_WITH_PERMS = { name = "TRANSFER_DATA_WITH_PERMS", fields = { { kind = "str", name = "version" }, { kind = "str", name = "constraint" } } }
L.TRANSFER_ITEM = { name = "TRANSFER_ITEM", fields = { { kind = "int", name = "item" } } }
L.TRANSFER_OTHER = { name = "TRANSFER_OTHER", fields = { { kind = "ad", name = "ad" } } }
L.TRANSFER_QUEUE_REQUEST = { name = "TRANSFER_QUEUE_REQUEST", fields = { { kind = "ad", name = "request" } } }
L.TRANSFER_QUEUE_REQUEST_2 = { name = "TRANSFER_QUEUE_REQUEST_2", fields = { { kind = "str", name = "report" } } }
L.TRANSFER_QUEUE_REQUEST_REPLY = { name = "TRANSFER_QUEUE_REQUEST_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.TRANSFER_SANDBOX_AND_RM_JOB = { name = "TRANSFER_SANDBOX_AND_RM_JOB", fields = {} }
L.TRANSFER_START = { name = "TRANSFER_START", fields = { { kind = "int", name = "final" }, { kind = "ad", name = "info", count = "?" } } }
L.UNEXPORT_JOBS = { name = "UNEXPORT_JOBS", fields = { { kind = "ad", name = "request" } } }
L.UNEXPORT_JOBS_REPLY = { name = "UNEXPORT_JOBS_REPLY", fields = { { kind = "ad", name = "reply" } } }
L.UNKNOWN = { name = "UNKNOWN", fields = {} }
L.UPDATE_ACCOUNTING_AD = { name = "UPDATE_ACCOUNTING_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_AD_GENERIC = { name = "UPDATE_AD_GENERIC", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_CKPT_SRVR_AD = { name = "UPDATE_CKPT_SRVR_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_COLLECTOR_AD = { name = "UPDATE_COLLECTOR_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_GRID_AD = { name = "UPDATE_GRID_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_GSI_CRED = { name = "UPDATE_GSI_CRED", fields = { { kind = "rest", name = "credential" } } }
L.UPDATE_HAD_AD = { name = "UPDATE_HAD_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_JOBAD = { name = "UPDATE_JOBAD", fields = {} }
L.UPDATE_LICENSE_AD = { name = "UPDATE_LICENSE_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_MASTER_AD = { name = "UPDATE_MASTER_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_NEGOTIATOR_AD = { name = "UPDATE_NEGOTIATOR_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_OWN_SUBMITTOR_AD = { name = "UPDATE_OWN_SUBMITTOR_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_SCHEDD_AD = { name = "UPDATE_SCHEDD_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_STARTD_AD = { name = "UPDATE_STARTD_AD", topic = "update", fields = { { kind = "ad", name = "ad" }, { kind = "ad", name = "private", count = "?" } } }
L.UPDATE_STARTD_AD_WITH_ACK = { name = "UPDATE_STARTD_AD_WITH_ACK", topic = "update", fields = { { kind = "ad", name = "ad" }, { kind = "ad", name = "private", count = "?" } } }
L.UPDATE_STARTD_AD_WITH_ACK_REPLY = { name = "UPDATE_STARTD_AD_WITH_ACK_REPLY", fields = { { kind = "int", name = "ack" } } }
L.UPDATE_STORAGE_AD = { name = "UPDATE_STORAGE_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.UPDATE_SUBMITTOR_AD = { name = "UPDATE_SUBMITTOR_AD", topic = "update", fields = { { kind = "ad", name = "ad" } } }
L.VACATE_ALL_CLAIMS = { name = "VACATE_ALL_CLAIMS", fields = {} }
L.VACATE_ALL_FAST = { name = "VACATE_ALL_FAST", fields = {} }
L.VACATE_CLAIM = { name = "VACATE_CLAIM", fields = { { kind = "str", name = "slot" } } }
L.VACATE_CLAIM_FAST = { name = "VACATE_CLAIM_FAST", fields = { { kind = "str", name = "slot" } } }
L.VM_UNIV_GAHP_ERROR = { name = "VM_UNIV_GAHP_ERROR", fields = { { kind = "str", name = "starter_pid" }, { kind = "str", name = "value", count = "?" } } }
L.VM_UNIV_GUEST_IP = { name = "VM_UNIV_GUEST_IP", fields = { { kind = "str", name = "starter_pid" }, { kind = "str", name = "value", count = "?" } } }
L.VM_UNIV_GUEST_MAC = { name = "VM_UNIV_GUEST_MAC", fields = { { kind = "str", name = "starter_pid" }, { kind = "str", name = "value", count = "?" } } }
L.VM_UNIV_VMPID = { name = "VM_UNIV_VMPID", fields = { { kind = "str", name = "starter_pid" }, { kind = "str", name = "value", count = "?" } } }
L.X_EVENT_NOTIFICATION = { name = "X_EVENT_NOTIFICATION", fields = {} }
L.access = { name = "access", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "mode" } } }
L.access_reply = { name = "access_reply", fields = { { kind = "int", name = "rval" } } }
L.begin_execution = { name = "begin_execution", topic = "call", fields = {} }
L.begin_execution_reply = { name = "begin_execution_reply", fields = { { kind = "int", name = "rval" } } }
L.chmod = { name = "chmod", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "mode" } } }
L.chmod_reply = { name = "chmod_reply", fields = { { kind = "int", name = "rval" } } }
L.chown = { name = "chown", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "uid" }, { kind = "int", name = "gid" } } }
L.chown_reply = { name = "chown_reply", fields = { { kind = "int", name = "rval" } } }
L.close = { name = "close", topic = "call", fields = { { kind = "int", name = "fd" } } }
L.close_reply = { name = "close_reply", fields = { { kind = "int", name = "rval" } } }
L.constrain = { name = "constrain", topic = "call", fields = { { kind = "str", name = "constraint" } } }
L.constrain_reply = { name = "constrain_reply", fields = { { kind = "int", name = "rval" } } }
L.dprintf_stats = { name = "dprintf_stats", topic = "call", fields = { { kind = "str", name = "line" } } }
L.dprintf_stats_reply = { name = "dprintf_stats_reply", fields = { { kind = "int", name = "rval" } } }
L.event_notification = { name = "event_notification", topic = "call", fields = { { kind = "ad", name = "event" } } }
L.event_notification_reply = { name = "event_notification_reply", fields = { { kind = "int", name = "rval" } } }
L.fchmod = { name = "fchmod", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "mode" } } }
L.fchmod_reply = { name = "fchmod_reply", fields = { { kind = "int", name = "rval" } } }
L.fchown = { name = "fchown", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "uid" }, { kind = "int", name = "gid" } } }
L.fchown_reply = { name = "fchown_reply", fields = { { kind = "int", name = "rval" } } }
L.fstat = { name = "fstat", topic = "call", fields = { { kind = "int", name = "fd" } } }
L.fstat_reply = { name = "fstat_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.fstatfs = { name = "fstatfs", topic = "call", fields = { { kind = "int", name = "fd" } } }
L.fstatfs_reply = { name = "fstatfs_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.fsync = { name = "fsync", topic = "call", fields = { { kind = "int", name = "fd" } } }
L.fsync_reply = { name = "fsync_reply", fields = { { kind = "int", name = "rval" } } }
L.ftruncate = { name = "ftruncate", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" } } }
L.ftruncate_reply = { name = "ftruncate_reply", fields = { { kind = "int", name = "rval" } } }
L.get_delegated_proxy = { name = "get_delegated_proxy", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "expiry" } } }
L.get_docker_creds = { name = "get_docker_creds", topic = "call", fields = { { kind = "ad", name = "request" } } }
L.get_docker_creds_reply = { name = "get_docker_creds_reply", fields = { { kind = "rest", name = "credentials" } } }
L.get_executable = { name = "get_executable", topic = "call", fields = {} }
L.get_executable_reply = { name = "get_executable_reply", fields = { { kind = "int", name = "rval" }, { kind = "str", name = "path" } } }
L.get_file_info_new = { name = "get_file_info_new", topic = "call", fields = { { kind = "str", name = "path" } } }
L.get_file_info_new_reply = { name = "get_file_info_new_reply", fields = { { kind = "int", name = "rval" }, { kind = "str", name = "result" } } }
L.get_job_attr = { name = "get_job_attr", topic = "call", fields = { { kind = "str", name = "name" } } }
L.get_job_attr_reply = { name = "get_job_attr_reply", fields = { { kind = "int", name = "rval" }, { kind = "hidden", name = "value" } } }
L.get_job_info = { name = "get_job_info", topic = "call", fields = {} }
L.get_job_info_reply = { name = "get_job_info_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "job" } } }
L.get_sec_session_info = { name = "get_sec_session_info", topic = "call", fields = { { kind = "encrypt", name = "on" }, { kind = "str", name = "reconnect_info" }, { kind = "str", name = "transfer_info" } } }
L.get_sec_session_info_reply = { name = "get_sec_session_info_reply", fields = { { kind = "int", name = "rval" }, { kind = "str", name = "reconnect_id" }, { kind = "str", name = "reconnect_info" }, { kind = "hidden", name = "reconnect_key" }, { kind = "str", name = "transfer_id" }, { kind = "str", name = "transfer_info" }, { kind = "hidden", name = "transfer_key" } } }
L.get_user_info = { name = "get_user_info", topic = "call", fields = {} }
L.get_user_info_reply = { name = "get_user_info_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "user" } } }
L.getcreds = { name = "getcreds", topic = "call", fields = { { kind = "str", name = "unused" } } }
L.getcreds_reply = { name = "getcreds_reply", fields = { { kind = "rest", name = "credentials" } } }
L.getdir = { name = "getdir", topic = "call", fields = { { kind = "str", name = "path" } } }
L.getdir_reply = { name = "getdir_reply", fields = { { kind = "int", name = "rval" }, { kind = "str", name = "result" } } }
L.getfile = { name = "getfile", topic = "call", fields = { { kind = "str", name = "path" } } }
L.getfile_reply = { name = "getfile_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.getlongdir = { name = "getlongdir", topic = "call", fields = { { kind = "str", name = "path" } } }
L.getlongdir_reply = { name = "getlongdir_reply", fields = { { kind = "int", name = "rval" }, { kind = "str", name = "result" } } }
L.job_exit = { name = "job_exit", topic = "call", fields = { { kind = "int", name = "status" }, { kind = "int", name = "reason" }, { kind = "ad", name = "ad", count = "?" } } }
L.job_exit_reply = { name = "job_exit_reply", fields = { { kind = "int", name = "rval" } } }
L.job_termination = { name = "job_termination", topic = "call", fields = { { kind = "ad", name = "ad" } } }
L.job_termination_reply = { name = "job_termination_reply", fields = { { kind = "int", name = "rval" } } }
L.lchown = { name = "lchown", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "uid" }, { kind = "int", name = "gid" } } }
L.lchown_reply = { name = "lchown_reply", fields = { { kind = "int", name = "rval" } } }
L.link = { name = "link", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "str", name = "new_path" } } }
L.link_reply = { name = "link_reply", fields = { { kind = "int", name = "rval" } } }
L.lseek = { name = "lseek", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "offset" }, { kind = "int", name = "whence" } } }
L.lseek_reply = { name = "lseek_reply", fields = { { kind = "int", name = "rval" } } }
L.lstat = { name = "lstat", topic = "call", fields = { { kind = "str", name = "path" } } }
L.lstat_reply = { name = "lstat_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.mkdir = { name = "mkdir", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "mode" } } }
L.mkdir_reply = { name = "mkdir_reply", fields = { { kind = "int", name = "rval" } } }
L.open = { name = "open", topic = "call", fields = { { kind = "int", name = "flags" }, { kind = "int", name = "mode" }, { kind = "str", name = "path" } } }
L.open_reply = { name = "open_reply", fields = { { kind = "int", name = "rval" } } }
L.pread = { name = "pread", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" }, { kind = "int", name = "offset" } } }
L.pread_reply = { name = "pread_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.putfile = { name = "putfile", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "mode" }, { kind = "int", name = "length" } } }
L.putfile_data = { name = "putfile_data", fields = { { kind = "rest", name = "data" } } }
L.putfile_reply = { name = "putfile_reply", fields = { { kind = "int", name = "rval" } } }
L.pwrite = { name = "pwrite", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" }, { kind = "int", name = "offset" }, { kind = "rest", name = "data" } } }
L.pwrite_reply = { name = "pwrite_reply", fields = { { kind = "int", name = "rval" } } }
L.read = { name = "read", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" } } }
L.read_reply = { name = "read_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.readlink = { name = "readlink", topic = "call", fields = { { kind = "str", name = "name" }, { kind = "int", name = "length" } } }
L.readlink_reply = { name = "readlink_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.register_job_info = { name = "register_job_info", topic = "call", fields = { { kind = "ad", name = "ad" } } }
L.register_job_info_reply = { name = "register_job_info_reply", fields = { { kind = "int", name = "rval" } } }
L.register_machine_info = { name = "register_machine_info", topic = "call", fields = { { kind = "str", name = "uid_domain" }, { kind = "str", name = "filesystem_domain" }, { kind = "str", name = "starter" }, { kind = "str", name = "host" }, { kind = "int", name = "key", count = "?" } } }
L.register_machine_info_reply = { name = "register_machine_info_reply", fields = { { kind = "int", name = "rval" } } }
L.register_mpi_master_info = { name = "register_mpi_master_info", topic = "call", fields = { { kind = "ad", name = "ad" } } }
L.register_mpi_master_info_reply = { name = "register_mpi_master_info_reply", fields = { { kind = "int", name = "rval" } } }
L.register_starter_info = { name = "register_starter_info", topic = "call", fields = { { kind = "ad", name = "ad" } } }
L.register_starter_info_reply = { name = "register_starter_info_reply", fields = { { kind = "int", name = "rval" } } }
L.rename = { name = "rename", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "str", name = "new_path" } } }
L.rename_reply = { name = "rename_reply", fields = { { kind = "int", name = "rval" } } }
L.request_guidance = { name = "request_guidance", topic = "call", fields = { { kind = "ad", name = "request" } } }
L.request_guidance_reply = { name = "request_guidance_reply", fields = { { kind = "int", name = "rval" }, { kind = "ad", name = "guidance" } } }
L.rmall = { name = "rmall", topic = "call", fields = { { kind = "str", name = "path" } } }
L.rmall_reply = { name = "rmall_reply", fields = { { kind = "int", name = "rval" } } }
L.rmdir = { name = "rmdir", topic = "call", fields = { { kind = "str", name = "path" } } }
L.rmdir_reply = { name = "rmdir_reply", fields = { { kind = "int", name = "rval" } } }
L.set_job_attr = { name = "set_job_attr", topic = "call", fields = { { kind = "str", name = "value" }, { kind = "str", name = "name" } } }
L.set_job_attr_reply = { name = "set_job_attr_reply", fields = { { kind = "int", name = "rval" } } }
L.sread = { name = "sread", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" }, { kind = "int", name = "offset" }, { kind = "int", name = "stride_length" }, { kind = "int", name = "stride_skip" } } }
L.sread_reply = { name = "sread_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.stat = { name = "stat", topic = "call", fields = { { kind = "str", name = "path" } } }
L.stat_reply = { name = "stat_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.statfs = { name = "statfs", topic = "call", fields = { { kind = "str", name = "path" } } }
L.statfs_reply = { name = "statfs_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.swrite = { name = "swrite", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" }, { kind = "int", name = "offset" }, { kind = "int", name = "stride_length" }, { kind = "int", name = "stride_skip" }, { kind = "rest", name = "data" } } }
L.swrite_reply = { name = "swrite_reply", fields = { { kind = "int", name = "rval" } } }
L.symlink = { name = "symlink", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "str", name = "new_path" } } }
L.symlink_reply = { name = "symlink_reply", fields = { { kind = "int", name = "rval" } } }
L.truncate = { name = "truncate", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "length" } } }
L.truncate_reply = { name = "truncate_reply", fields = { { kind = "int", name = "rval" } } }
L.ulog = { name = "ulog", topic = "call", fields = { { kind = "ad", name = "event" } } }
L.unlink = { name = "unlink", topic = "call", fields = { { kind = "str", name = "path" } } }
L.unlink_reply = { name = "unlink_reply", fields = { { kind = "int", name = "rval" } } }
L.utime = { name = "utime", topic = "call", fields = { { kind = "str", name = "path" }, { kind = "int", name = "accessed" }, { kind = "int", name = "modified" } } }
L.utime_reply = { name = "utime_reply", fields = { { kind = "int", name = "rval" } } }
L.whoami = { name = "whoami", topic = "call", fields = { { kind = "int", name = "length" } } }
L.whoami_reply = { name = "whoami_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.whoareyou = { name = "whoareyou", topic = "call", fields = { { kind = "str", name = "name" }, { kind = "int", name = "length" } } }
L.whoareyou_reply = { name = "whoareyou_reply", fields = { { kind = "int", name = "rval" }, { kind = "rest", name = "data" } } }
L.write = { name = "write", topic = "call", fields = { { kind = "int", name = "fd" }, { kind = "int", name = "length" }, { kind = "rest", name = "data" } } }
L.write_reply = { name = "write_reply", fields = { { kind = "int", name = "rval" } } }
declared.NO_SHAPE = {}
declared.SIDES = {
  [0] = "client",
  [1] = "server",
}
declared.HEADER = 5
declared.SIGNED_HEADER = 21
declared.MAX_PACKET = 1048576
declared.MAX_MESSAGE = 536870912
declared.AES = "AES"
declared.IV_SIZE = 16
declared.TAG_SIZE = 16
declared.MAX_ATTRIBUTES = 1000000
declared.SECRET_MARKER = "ZKM"
declared.FRAGMENT_MAGIC = "MaGic6.0"
declared.FRAGMENT_HEADER = 25
declared.SECURITY_MAGIC = "CRAP"
declared.SECURITY_HEADER = 10
declared.SIGNED = 1
declared.ENCRYPTED = 2
declared.MAC_SIZE = 16
declared.PATIENCE = 10.0
declared.HIDDEN = "(hidden)"
declared.MIN_BLOB = 40
declared.SURE_BLOB = 200
declared.SECRET_PREFIXES = { ["_condor_priv"] = true, ["ec2param_"] = true }
declared.SECRET_WORDS = { ["accesskey"] = true, ["apikey"] = true, ["arguments"] = true, ["claimid"] = true, ["cookie"] = true, ["credential"] = true, ["dslotclaims"] = true, ["environment"] = true, ["gcemetadata"] = true, ["passphrase"] = true, ["passwd"] = true, ["password"] = true, ["privatekey"] = true, ["secret"] = true, ["signingkey"] = true, ["sshkey"] = true, ["token"] = true, ["userdata"] = true }
declared.SECRET_ENDINGS = { ["args"] = true, ["auth"] = true, ["authorization"] = true, ["auths"] = true, ["authz"] = true, ["bearer"] = true, ["capability"] = true, ["cred"] = true, ["creds"] = true, ["env"] = true, ["environ"] = true, ["envvars"] = true, ["jwt"] = true, ["key"] = true, ["keys"] = true, ["pass"] = true, ["pw"] = true, ["pwd"] = true, ["signature"] = true }
declared.READABLE_ENDINGS = { ["audience"] = true, ["claimidle"] = true, ["count"] = true, ["dir"] = true, ["directory"] = true, ["expiration"] = true, ["expiry"] = true, ["file"] = true, ["files"] = true, ["groups"] = true, ["issuer"] = true, ["issuerkeys"] = true, ["keyid"] = true, ["lifetime"] = true, ["limitauthorization"] = true, ["method"] = true, ["methods"] = true, ["name"] = true, ["names"] = true, ["path"] = true, ["project"] = true, ["publicclaimid"] = true, ["publicclaimids"] = true, ["publickey"] = true, ["publicserverkey"] = true, ["requestedkey"] = true, ["scope"] = true, ["scopes"] = true, ["sortkey"] = true, ["subject"] = true, ["time"] = true, ["tokenid"] = true, ["tokenizer"] = true, ["type"] = true, ["url"] = true }
declared.SERVER_ATTRIBUTES = { ["failedserver"] = true, ["transferhostname"] = true }
declared.EXPRESSION_FIELDS = { ["constraint"] = true, ["value"] = true }
declared.CLIENT = 0
declared.SERVER = 1
declared.UPDATE = "update"
declared.REVERSE_CONNECT = 69
declared.SHARED_PORT_CONNECT = 75
declared.PROXY_CONNECT = 82
declared.DC_AUTHENTICATE = 60010
declared.FILETRANS_UPLOAD = 61000
declared.GET_DELEGATED_PROXY = 303
declared.PUTFILE = 294
declared.SET_ATTRIBUTE_2 = 10027
declared.NO_ACK = 2
declared.SEND_SPOOL_FILE = { [10017] = true, [10029] = true }
declared.SYSCALL = { selector = { kind = "int", name = "call" } }
declared.SYSCALL.table = {
  [-63] = L.get_job_info,
  [-76] = L.get_user_info,
  [-77] = L.register_starter_info,
  [-81] = L.register_job_info,
  [-82] = L.job_termination,
  [-75] = L.register_mpi_master_info,
  [-62] = L.register_machine_info,
  [-64] = L.get_executable,
  [-78] = L.begin_execution,
  [-84] = L.dprintf_stats,
  [-65] = L.job_exit,
  [284] = L.ulog,
  [304] = L.event_notification,
  [305] = L.request_guidance,
  [288] = L.get_sec_session_info,
  [302] = L.getcreds,
  [-85] = L.get_docker_creds,
  [303] = L.get_delegated_proxy,
  [66] = L.open,
  [10] = L.close,
  [26] = L.fsync,
  [54] = L.lseek,
  [71] = L.read,
  [289] = L.pread,
  [299] = L.sread,
  [120] = L.write,
  [290] = L.pwrite,
  [291] = L.swrite,
  [115] = L.unlink,
  [79] = L.rmdir,
  [292] = L.rmall,
  [78] = L.rename,
  [52] = L.link,
  [111] = L.symlink,
  [58] = L.mkdir,
  [1] = L.access,
  [7] = L.chmod,
  [113] = L.truncate,
  [8] = L.chown,
  [251] = L.lchown,
  [242] = L.utime,
  [19] = L.fchmod,
  [27] = L.ftruncate,
  [20] = L.fchown,
  [108] = L.stat,
  [55] = L.lstat,
  [109] = L.statfs,
  [293] = L.getfile,
  [24] = L.fstat,
  [25] = L.fstatfs,
  [72] = L.readlink,
  [298] = L.whoareyou,
  [297] = L.whoami,
  [294] = L.putfile,
  [296] = L.getdir,
  [295] = L.getlongdir,
  [-74] = L.get_file_info_new,
  [285] = L.get_job_attr,
  [286] = L.set_job_attr,
  [287] = L.constrain,
}
declared.QUEUE_CALL = { selector = { kind = "int", name = "call" } }
declared.QUEUE_CALL.table = {
  [10001] = L.InitializeConnection,
  [10022] = L.InitializeReadOnlyConnection,
  [10028] = L.CloseSocket,
  [10036] = L.GetCapabilities,
  [10030] = L.SetEffectiveOwner,
  [10035] = L.SetAllowProtectedAttrChanges,
  [10023] = L.BeginTransaction,
  [10024] = L.AbortTransaction,
  [10002] = L.NewCluster,
  [10003] = L.NewProc,
  [10004] = L.DestroyCluster,
  [10005] = L.DestroyProc,
  [10016] = L.DestroyClusterByConstraint,
  [10006] = L.SetAttribute,
  [10027] = L.SetAttribute2,
  [10021] = L.SetAttributeByConstraint,
  [10032] = L.SetAttributeByConstraint2,
  [10025] = L.SetTimerAttribute,
  [10012] = L.DeleteAttribute,
  [10008] = L.GetAttributeFloat,
  [10009] = L.GetAttributeInt,
  [10010] = L.GetAttributeString,
  [10011] = L.GetAttributeExpr,
  [10018] = L.GetJobAd,
  [10033] = L.GetDirtyAttributes,
  [10019] = L.GetJobByConstraint,
  [10013] = L.GetNextJob,
  [10020] = L.GetNextJobByConstraint,
  [10034] = L.GetNextDirtyJobByConstraint,
  [10026] = L.GetAllJobsByConstraint,
  [10037] = L.SetJobFactory,
  [10039] = L.SendMaterializeData,
  [10040] = L.SendJobQueueAd,
  [10017] = L.SendSpoolFile,
  [10029] = L.SendSpoolFileIfNeeded,
  [10007] = L.CommitTransactionNoFlags,
  [10031] = L.CommitTransaction,
}
declared.EXPORT_MARK = "CedarscopeExport"
declared.OMITTED = -1
declared.METHODS = {
  [2] = "CLAIMTOBE",
  [4] = "FS",
  [8] = "FS_REMOTE",
  [16] = "NTSSPI",
  [32] = "GSI",
  [64] = "KERBEROS",
  [128] = "ANONYMOUS",
  [256] = "SSL",
  [512] = "PASSWORD",
  [1024] = "MUNGE",
  [2048] = "TOKEN",
  [4096] = "SCITOKENS",
}
declared.COMMAND = { selector = { kind = "int", name = "command" } }
declared.COMMAND.table = {
  [60010] = L.DC_AUTHENTICATE,
  [75] = L.SHARED_PORT_CONNECT,
  [69] = L.CCB_REVERSE_CONNECT,
  [67] = L.CCB_REGISTER,
  [68] = L.CCB_REQUEST,
  [82] = L.CCB_PROXY_CONNECT,
  [60014] = L.DC_INVALIDATE_KEY,
  [60040] = L.DC_SEC_QUERY,
  [0] = L.UPDATE_STARTD_AD,
  [60] = L.UPDATE_STARTD_AD_WITH_ACK,
  [13] = L.INVALIDATE_STARTD_ADS,
  [2] = L.UPDATE_MASTER_AD,
  [15] = L.INVALIDATE_MASTER_ADS,
  [1] = L.UPDATE_SCHEDD_AD,
  [11] = L.UPDATE_SUBMITTOR_AD,
  [14] = L.INVALIDATE_SCHEDD_ADS,
  [18] = L.INVALIDATE_SUBMITTOR_ADS,
  [49] = L.UPDATE_NEGOTIATOR_AD,
  [73] = L.MERGE_STARTD_AD,
  [77] = L.UPDATE_ACCOUNTING_AD,
  [51] = L.INVALIDATE_NEGOTIATOR_ADS,
  [79] = L.INVALIDATE_ACCOUNTING_ADS,
  [4] = L.UPDATE_CKPT_SRVR_AD,
  [19] = L.UPDATE_COLLECTOR_AD,
  [42] = L.UPDATE_LICENSE_AD,
  [45] = L.UPDATE_STORAGE_AD,
  [55] = L.UPDATE_HAD_AD,
  [58] = L.UPDATE_AD_GENERIC,
  [70] = L.UPDATE_GRID_AD,
  [80] = L.UPDATE_OWN_SUBMITTOR_AD,
  [17] = L.INVALIDATE_CKPT_SRVR_ADS,
  [21] = L.INVALIDATE_COLLECTOR_ADS,
  [44] = L.INVALIDATE_LICENSE_ADS,
  [47] = L.INVALIDATE_STORAGE_ADS,
  [57] = L.INVALIDATE_HAD_ADS,
  [59] = L.INVALIDATE_ADS_GENERIC,
  [72] = L.INVALIDATE_GRID_ADS,
  [10] = L.QUERY_STARTD_PVT_ADS,
  [54] = L.QUERY_MULTIPLE_PVT_ADS,
  [5] = L.QUERY_STARTD_ADS,
  [6] = L.QUERY_SCHEDD_ADS,
  [7] = L.QUERY_MASTER_ADS,
  [9] = L.QUERY_CKPT_SRVR_ADS,
  [12] = L.QUERY_SUBMITTOR_ADS,
  [20] = L.QUERY_COLLECTOR_ADS,
  [43] = L.QUERY_LICENSE_ADS,
  [46] = L.QUERY_STORAGE_ADS,
  [48] = L.QUERY_ANY_ADS,
  [50] = L.QUERY_NEGOTIATOR_ADS,
  [53] = L.QUERY_MULTIPLE_ADS,
  [56] = L.QUERY_HAD_ADS,
  [71] = L.QUERY_GRID_ADS,
  [74] = L.QUERY_GENERIC_ADS,
  [78] = L.QUERY_ACCOUNTING_ADS,
  [22] = L.QUERY_HIST_STARTD,
  [23] = L.QUERY_HIST_STARTD_LIST,
  [24] = L.QUERY_HIST_SUBMITTOR,
  [25] = L.QUERY_HIST_SUBMITTOR_LIST,
  [26] = L.QUERY_HIST_GROUPS,
  [27] = L.QUERY_HIST_GROUPS_LIST,
  [28] = L.QUERY_HIST_SUBMITTORGROUPS,
  [29] = L.QUERY_HIST_SUBMITTORGROUPS_LIST,
  [30] = L.QUERY_HIST_CKPTSRVR,
  [31] = L.QUERY_HIST_CKPTSRVR_LIST,
  [416] = { alternatives = { L.NEGOTIATE, L.NEGOTIATE_OWNER } },
  [493] = L.NEGOTIATE_WITH_SIGATTRS,
  [417] = L.SEND_JOB_INFO,
  [418] = L.NO_MORE_JOBS,
  [425] = L.END_NEGOTIATE,
  [426] = L.REJECTED,
  [419] = L.JOB_INFO,
  [518] = L.SEND_RESOURCE_REQUEST_LIST,
  [407] = L.PERMISSION,
  [472] = L.PERMISSION_AND_AD,
  [476] = L.REJECTED_WITH_REASON,
  [421] = L.RESCHEDULE,
  [451] = L.GET_PRIORITY,
  [514] = L.GET_PRIORITY_ROLLUP,
  [463] = L.GET_RESLIST,
  [460] = L.RESET_ALL_USAGE,
  [458] = L.RESET_USAGE,
  [482] = L.DELETE_USER,
  [449] = L.SET_PRIORITY,
  [494] = L.SET_ACCUMUSAGE,
  [459] = L.SET_PRIORITYFACTOR,
  [495] = L.SET_BEGINTIME,
  [496] = L.SET_LASTTIME,
  [525] = L.SET_CEILING,
  [530] = L.SET_FLOOR,
  [532] = L.MANAGE_CEILING,
  [533] = L.MANAGE_FLOOR,
  [534] = L.MANAGE_PRIORITY_FACTOR,
  [440] = L.MATCH_INFO,
  [442] = L.REQUEST_CLAIM,
  [444] = L.ACTIVATE_CLAIM,
  [403] = L.DEACTIVATE_CLAIM,
  [404] = L.DEACTIVATE_CLAIM_FORCIBLY,
  [413] = L.DEACTIVATE_CLAIM_JOB_DONE,
  [554] = L.REACTIVATE_CLAIM_CHECK,
  [561] = L.DEACTIVATE_CLAIM_FINAL_XFER,
  [441] = L.ALIVE,
  [443] = L.RELEASE_CLAIM,
  [401] = L.CONTINUE_CLAIM,
  [402] = L.SUSPEND_CLAIM,
  [1000] = { alternatives = { L.CA_AUTH_CMD, L.AUTH_OFFER } },
  [1200] = L.CA_CMD,
  [510] = { alternatives = { L.RECYCLE_SHADOW, L.AUTH_OFFER } },
  [465] = L.VACATE_CLAIM,
  [475] = L.VACATE_CLAIM_FAST,
  [447] = L.VACATE_ALL_CLAIMS,
  [474] = L.VACATE_ALL_FAST,
  [512] = L.DRAIN_JOBS,
  [513] = L.CANCEL_DRAIN_JOBS,
  [562] = L.REHOME,
  [448] = L.GIVE_STATE,
  [470] = L.GIVE_TOTALS_CLASSAD,
  [1500] = L.STARTER_VACATE_JOB,
  [1501] = L.CREATE_JOB_OWNER_SEC_SESSION,
  [522] = L.COALESCE_SLOTS,
  [563] = L.COMMAND_DATA_SLOT,
  [427] = L.X_EVENT_NOTIFICATION,
  [503] = L.VM_UNIV_GAHP_ERROR,
  [504] = L.VM_UNIV_VMPID,
  [505] = L.VM_UNIV_GUEST_IP,
  [506] = L.VM_UNIV_GUEST_MAC,
  [1502] = L.START_SSHD,
  [1503] = L.STARTER_PEEK,
  [71000] = L.SHADOW_UPDATEINFO,
  [61000] = L.FILETRANS_UPLOAD,
  [61001] = L.FILETRANS_DOWNLOAD,
  [480] = { alternatives = { L.SPOOL_JOB_FILES, L.AUTH_OFFER } },
  [488] = { alternatives = { L.SPOOL_JOB_FILES_WITH_PERMS, L.AUTH_OFFER } },
  [486] = { alternatives = { L.TRANSFER_DATA, L.AUTH_OFFER } },
  [489] = { alternatives = { L.TRANSFER_DATA_WITH_PERMS, L.AUTH_OFFER } },
  [507] = L.TRANSFER_QUEUE_REQUEST,
  [1111] = { alternatives = { declared.QUEUE_CALL, L.AUTH_OFFER } },
  [1112] = { alternatives = { declared.QUEUE_CALL, L.AUTH_OFFER } },
  [429] = L.GET_HISTORY,
  [515] = L.QUERY_SCHEDD_HISTORY,
  [516] = L.QUERY_JOB_ADS,
  [519] = L.QUERY_JOB_ADS_WITH_AUTH,
  [540] = L.QUERY_USERREC_ADS,
  [478] = { alternatives = { L.ACT_ON_JOBS, L.AUTH_OFFER } },
  [509] = L.GET_JOB_CONNECT_INFO,
  [521] = L.REASSIGN_SLOT,
  [526] = L.EXPORT_JOBS,
  [527] = L.IMPORT_EXPORTED_JOB_RESULTS,
  [528] = L.UNEXPORT_JOBS,
  [550] = L.GET_CONTACT_INFO,
  [541] = L.ENABLE_USERREC,
  [542] = L.DISABLE_USERREC,
  [543] = L.EDIT_USERREC,
  [544] = L.RESET_USERREC,
  [549] = L.DELETE_USERREC,
  [511] = { alternatives = { L.CLEAR_DIRTY_JOB_ATTRS, L.AUTH_OFFER } },
  [464] = L.ATTEMPT_ACCESS,
  [531] = L.DIRECT_ATTACH,
  [551] = L.CREATE_OCU_FOR_USERREC,
  [552] = L.REMOVE_OCU_FROM_USERREC,
  [553] = L.QUERY_OCU_FROM_USERREC,
  [559] = L.CREATE_STARTUP_LIMIT,
  [560] = L.QUERY_STARTUP_LIMITS,
  [71003] = L.GIVE_MATCHES,
  [61500] = L.DAGMAN_GENERIC,
  [700] = L.HAD_ALIVE_CMD,
  [701] = L.HAD_SEND_ID_CMD,
  [703] = L.HAD_BEFORE_PASSIVE_STATE,
  [704] = L.HAD_AFTER_ELECTION_STATE,
  [705] = L.HAD_AFTER_LEADER_STATE,
  [706] = L.HAD_IN_LEADER_STATE,
  [800] = L.REPLICATION_TRANSFER_FILE,
  [804] = L.REPLICATION_SOLICIT_VERSION,
  [801] = L.REPLICATION_LEADER_VERSION,
  [802] = L.REPLICATION_NEWLY_JOINED_VERSION,
  [803] = L.REPLICATION_GIVING_UP_VERSION,
  [805] = L.REPLICATION_SOLICIT_VERSION_REPLY,
  [806] = L.REPLICATION_TRANSFER_FILE_NEW,
  [453] = L.RESTART,
  [454] = L.DAEMONS_OFF,
  [455] = L.DAEMONS_ON,
  [456] = L.MASTER_OFF,
  [461] = L.DAEMONS_OFF_FAST,
  [462] = L.MASTER_OFF_FAST,
  [484] = L.DAEMONS_OFF_PEACEFUL,
  [485] = L.RESTART_PEACEFUL,
  [467] = L.DAEMON_OFF,
  [468] = L.DAEMON_OFF_FAST,
  [469] = L.DAEMON_ON,
  [483] = L.DAEMON_OFF_PEACEFUL,
  [490] = L.CHILD_ON,
  [491] = L.CHILD_OFF,
  [492] = L.CHILD_OFF_FAST,
  [508] = L.SET_SHUTDOWN_PROGRAM,
  [452] = L.DAEMONS_OFF_FLEX,
  [60000] = L.DC_RAISESIGNAL,
  [60008] = L.DC_CHILDALIVE,
  [60002] = L.DC_CONFIG_PERSIST,
  [60003] = L.DC_CONFIG_RUNTIME,
  [457] = L.CONFIG_VAL,
  [60007] = L.DC_CONFIG_VAL,
  [60004] = L.DC_RECONFIG,
  [60005] = L.DC_OFF_GRACEFUL,
  [60006] = L.DC_OFF_FAST,
  [60012] = L.DC_RECONFIG_FULL,
  [60015] = L.DC_OFF_PEACEFUL,
  [60016] = L.DC_SET_PEACEFUL_SHUTDOWN,
  [60041] = L.DC_SET_FORCE_SHUTDOWN,
  [60042] = L.DC_OFF_FORCE,
  [60013] = L.DC_FETCH_LOG,
  [60018] = L.DC_PURGE_LOG,
  [60011] = L.DC_NOP,
  [60020] = L.DC_NOP_READ,
  [60021] = L.DC_NOP_WRITE,
  [60022] = L.DC_NOP_NEGOTIATOR,
  [60023] = L.DC_NOP_ADMINISTRATOR,
  [60024] = L.DC_NOP_OWNER,
  [60025] = L.DC_NOP_CONFIG,
  [60026] = L.DC_NOP_DAEMON,
  [60027] = L.DC_NOP_ADVERTISE_STARTD,
  [60028] = L.DC_NOP_ADVERTISE_SCHEDD,
  [60029] = L.DC_NOP_ADVERTISE_MASTER,
  [60017] = L.DC_TIME_OFFSET,
  [60043] = L.DC_SET_READY,
  [60044] = L.DC_QUERY_READY,
  [60045] = L.DC_QUERY_INSTANCE,
  [81] = L.IMPERSONATION_TOKEN_REQUEST,
  [479] = L.STORE_CRED,
  [497] = L.STORE_POOL_CRED,
  [523] = L.COLLECTOR_TOKEN_REQUEST,
  [60046] = L.DC_GET_SESSION_TOKEN,
  [60047] = L.DC_START_TOKEN_REQUEST,
  [60048] = L.DC_FINISH_TOKEN_REQUEST,
  [60049] = L.DC_LIST_TOKEN_REQUEST,
  [60050] = L.DC_APPROVE_TOKEN_REQUEST,
  [60051] = L.DC_AUTO_APPROVE_TOKEN_REQUEST,
  [60052] = L.DC_EXCHANGE_SCITOKEN,
  [81001] = L.CREDD_GET_CRED,
  [81004] = L.CREDD_GET_TOKEN,
  [81030] = L.CREDD_CHECK_CREDS,
  [81099] = L.CREDD_GET_PASSWD,
  [81100] = L.CREDD_NOP,
  [555] = L.PLACEMENT_USER_LOGIN,
  [557] = L.PLACEMENT_QUERY_TOKENS,
  [556] = L.PLACEMENT_QUERY_USERS,
  [558] = L.PLACEMENT_QUERY_AUTHORIZATIONS,
  [499] = { alternatives = { L.DELEGATE_GSI_CRED_SCHEDD, L.AUTH_OFFER } },
  [500] = L.DELEGATE_GSI_CRED_STARTER,
  [520] = L.FETCH_PROXY_DELEGATION,
  [487] = L.UPDATE_GSI_CRED,
  [501] = L.DELEGATE_GSI_CRED_STARTD,
}
declared.LATER_UPDATE = { selector = { kind = "int", name = "command" } }
declared.LATER_UPDATE.table = {
  [60011] = L.DC_NOP,
  [0] = L.UPDATE_STARTD_AD,
  [13] = L.INVALIDATE_STARTD_ADS,
  [2] = L.UPDATE_MASTER_AD,
  [15] = L.INVALIDATE_MASTER_ADS,
  [1] = L.UPDATE_SCHEDD_AD,
  [11] = L.UPDATE_SUBMITTOR_AD,
  [14] = L.INVALIDATE_SCHEDD_ADS,
  [18] = L.INVALIDATE_SUBMITTOR_ADS,
  [49] = L.UPDATE_NEGOTIATOR_AD,
  [73] = L.MERGE_STARTD_AD,
  [77] = L.UPDATE_ACCOUNTING_AD,
  [51] = L.INVALIDATE_NEGOTIATOR_ADS,
  [79] = L.INVALIDATE_ACCOUNTING_ADS,
  [4] = L.UPDATE_CKPT_SRVR_AD,
  [19] = L.UPDATE_COLLECTOR_AD,
  [42] = L.UPDATE_LICENSE_AD,
  [45] = L.UPDATE_STORAGE_AD,
  [55] = L.UPDATE_HAD_AD,
  [58] = L.UPDATE_AD_GENERIC,
  [70] = L.UPDATE_GRID_AD,
  [80] = L.UPDATE_OWN_SUBMITTOR_AD,
  [17] = L.INVALIDATE_CKPT_SRVR_ADS,
  [21] = L.INVALIDATE_COLLECTOR_ADS,
  [44] = L.INVALIDATE_LICENSE_ADS,
  [47] = L.INVALIDATE_STORAGE_ADS,
  [57] = L.INVALIDATE_HAD_ADS,
  [59] = L.INVALIDATE_ADS_GENERIC,
  [72] = L.INVALIDATE_GRID_ADS,
}
declared.NEGOTIATOR_SAYS = { selector = { kind = "int", name = "command" } }
declared.NEGOTIATOR_SAYS.table = {
  [407] = L.PERMISSION,
  [416] = { alternatives = { L.NEGOTIATE, L.NEGOTIATE_OWNER } },
  [417] = L.SEND_JOB_INFO,
  [425] = L.END_NEGOTIATE,
  [426] = L.REJECTED,
  [472] = L.PERMISSION_AND_AD,
  [476] = L.REJECTED_WITH_REASON,
  [493] = L.NEGOTIATE_WITH_SIGATTRS,
  [518] = L.SEND_RESOURCE_REQUEST_LIST,
}
declared.SCHEDD_SAYS = { selector = { kind = "int", name = "command" } }
declared.SCHEDD_SAYS.table = {
  [418] = L.NO_MORE_JOBS,
  [419] = L.JOB_INFO,
}
declared.NEW_AD = { selector = { kind = "int", name = "command" } }
declared.NEW_AD.table = {
  [0] = L.UPDATE_STARTD_AD,
  [2] = L.UPDATE_MASTER_AD,
  [1] = L.UPDATE_SCHEDD_AD,
  [11] = L.UPDATE_SUBMITTOR_AD,
  [49] = L.UPDATE_NEGOTIATOR_AD,
  [73] = L.MERGE_STARTD_AD,
  [77] = L.UPDATE_ACCOUNTING_AD,
  [4] = L.UPDATE_CKPT_SRVR_AD,
  [19] = L.UPDATE_COLLECTOR_AD,
  [42] = L.UPDATE_LICENSE_AD,
  [45] = L.UPDATE_STORAGE_AD,
  [55] = L.UPDATE_HAD_AD,
  [58] = L.UPDATE_AD_GENERIC,
  [70] = L.UPDATE_GRID_AD,
  [80] = L.UPDATE_OWN_SUBMITTOR_AD,
}
declared.NO_NEW_AD = { selector = { kind = "int", name = "command" } }
declared.NO_NEW_AD.table = {
  [60011] = L.DC_NOP,
  [13] = L.INVALIDATE_STARTD_ADS,
  [15] = L.INVALIDATE_MASTER_ADS,
  [14] = L.INVALIDATE_SCHEDD_ADS,
  [18] = L.INVALIDATE_SUBMITTOR_ADS,
  [51] = L.INVALIDATE_NEGOTIATOR_ADS,
  [79] = L.INVALIDATE_ACCOUNTING_ADS,
  [17] = L.INVALIDATE_CKPT_SRVR_ADS,
  [21] = L.INVALIDATE_COLLECTOR_ADS,
  [44] = L.INVALIDATE_LICENSE_ADS,
  [47] = L.INVALIDATE_STORAGE_ADS,
  [57] = L.INVALIDATE_HAD_ADS,
  [59] = L.INVALIDATE_ADS_GENERIC,
  [72] = L.INVALIDATE_GRID_ADS,
}
declared.TELLTALE = { alternatives = { { guess = declared.NEW_AD, attribute = "Name" }, declared.NO_NEW_AD, declared.NEGOTIATOR_SAYS, declared.SCHEDD_SAYS, declared.SYSCALL, declared.QUEUE_CALL, { guess = L.CCB_MESSAGE, attribute = "Command", values = { [67] = true, [68] = true, [441] = true } } } }
declared.LOOPBACK_OPENING = { alternatives = { { guess = L.STARTER_SLOT, attribute = "MyAddress" }, declared.COMMAND } }
declared.LOOPBACK_TELLTALE = { alternatives = { declared.TELLTALE, { guess = L.STARTER_UPDATE, attribute = "CondorScratchDir" }, { guess = L.STARTER_UPDATE, attribute = "JobState" }, { guess = L.STARTER_UPDATE, attribute = "StarterIpAddr" } } }
declared.ACCEPTED = 1
declared.FINAL_UPDATE = 1
declared.FINISHED = 0
declared.FILE_ITEMS = { [1] = true, [2] = true, [3] = true }
declared.CREDENTIAL = 4
declared.URL = 5
declared.DIRECTORY = 6
declared.OTHER = 999
declared.ITEMS = { [0] = true, [1] = true, [2] = true, [3] = true, [4] = true, [5] = true, [6] = true, [999] = true }
declared.ANSWERED_SUBCOMMANDS = { [8] = true, [9] = true }
declared.KEEP_WAITING = 0
declared.ALWAYS = 2
declared.EMPTY_MARKER = 666
declared.MAX_MODE = 511
declared.NUMBER = 8
declared.SIZE = 16
declared.CHUNK = 262144
declared.commands = {
  [0] = { name = "UPDATE_STARTD_AD", dialogue = "updates", has_request = true, steps = {} },
  [1] = { name = "UPDATE_SCHEDD_AD", dialogue = "updates", has_request = true, steps = {} },
  [2] = { name = "UPDATE_MASTER_AD", dialogue = "updates", has_request = true, steps = {} },
  [4] = { name = "UPDATE_CKPT_SRVR_AD", dialogue = "updates", has_request = true, steps = {} },
  [5] = { name = "QUERY_STARTD_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_STARTD_ADS_REPLY, owed = true } } },
  [6] = { name = "QUERY_SCHEDD_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_SCHEDD_ADS_REPLY, owed = true } } },
  [7] = { name = "QUERY_MASTER_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_MASTER_ADS_REPLY, owed = true } } },
  [9] = { name = "QUERY_CKPT_SRVR_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_CKPT_SRVR_ADS_REPLY, owed = true } } },
  [10] = { name = "QUERY_STARTD_PVT_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_STARTD_PVT_ADS_REPLY, owed = true } } },
  [11] = { name = "UPDATE_SUBMITTOR_AD", dialogue = "updates", has_request = true, steps = {} },
  [12] = { name = "QUERY_SUBMITTOR_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_SUBMITTOR_ADS_REPLY, owed = true } } },
  [13] = { name = "INVALIDATE_STARTD_ADS", dialogue = "updates", has_request = true, steps = {} },
  [14] = { name = "INVALIDATE_SCHEDD_ADS", dialogue = "updates", has_request = true, steps = {} },
  [15] = { name = "INVALIDATE_MASTER_ADS", dialogue = "updates", has_request = true, steps = {} },
  [17] = { name = "INVALIDATE_CKPT_SRVR_ADS", dialogue = "updates", has_request = true, steps = {} },
  [18] = { name = "INVALIDATE_SUBMITTOR_ADS", dialogue = "updates", has_request = true, steps = {} },
  [19] = { name = "UPDATE_COLLECTOR_AD", dialogue = "updates", has_request = true, steps = {} },
  [20] = { name = "QUERY_COLLECTOR_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_COLLECTOR_ADS_REPLY, owed = true } } },
  [21] = { name = "INVALIDATE_COLLECTOR_ADS", dialogue = "updates", has_request = true, steps = {} },
  [22] = { name = "QUERY_HIST_STARTD", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_STARTD_REPLY, owed = true } } },
  [23] = { name = "QUERY_HIST_STARTD_LIST", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_STARTD_LIST_REPLY, owed = true } } },
  [24] = { name = "QUERY_HIST_SUBMITTOR", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_SUBMITTOR_REPLY, owed = true } } },
  [25] = { name = "QUERY_HIST_SUBMITTOR_LIST", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_SUBMITTOR_LIST_REPLY, owed = true } } },
  [26] = { name = "QUERY_HIST_GROUPS", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_GROUPS_REPLY, owed = true } } },
  [27] = { name = "QUERY_HIST_GROUPS_LIST", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_GROUPS_LIST_REPLY, owed = true } } },
  [28] = { name = "QUERY_HIST_SUBMITTORGROUPS", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_SUBMITTORGROUPS_REPLY, owed = true } } },
  [29] = { name = "QUERY_HIST_SUBMITTORGROUPS_LIST", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_SUBMITTORGROUPS_LIST_REPLY, owed = true } } },
  [30] = { name = "QUERY_HIST_CKPTSRVR", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_CKPTSRVR_REPLY, owed = true } } },
  [31] = { name = "QUERY_HIST_CKPTSRVR_LIST", has_request = true, steps = { { side = 1, layout = L.QUERY_HIST_CKPTSRVR_LIST_REPLY, owed = true } } },
  [42] = { name = "UPDATE_LICENSE_AD", dialogue = "updates", has_request = true, steps = {} },
  [43] = { name = "QUERY_LICENSE_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_LICENSE_ADS_REPLY, owed = true } } },
  [44] = { name = "INVALIDATE_LICENSE_ADS", dialogue = "updates", has_request = true, steps = {} },
  [45] = { name = "UPDATE_STORAGE_AD", dialogue = "updates", has_request = true, steps = {} },
  [46] = { name = "QUERY_STORAGE_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_STORAGE_ADS_REPLY, owed = true } } },
  [47] = { name = "INVALIDATE_STORAGE_ADS", dialogue = "updates", has_request = true, steps = {} },
  [48] = { name = "QUERY_ANY_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_ANY_ADS_REPLY, owed = true } } },
  [49] = { name = "UPDATE_NEGOTIATOR_AD", dialogue = "updates", has_request = true, steps = {} },
  [50] = { name = "QUERY_NEGOTIATOR_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_NEGOTIATOR_ADS_REPLY, owed = true } } },
  [51] = { name = "INVALIDATE_NEGOTIATOR_ADS", dialogue = "updates", has_request = true, steps = {} },
  [53] = { name = "QUERY_MULTIPLE_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_MULTIPLE_ADS_REPLY, owed = true } } },
  [54] = { name = "QUERY_MULTIPLE_PVT_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_MULTIPLE_PVT_ADS_REPLY, owed = true } } },
  [55] = { name = "UPDATE_HAD_AD", dialogue = "updates", has_request = true, steps = {} },
  [56] = { name = "QUERY_HAD_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_HAD_ADS_REPLY, owed = true } } },
  [57] = { name = "INVALIDATE_HAD_ADS", dialogue = "updates", has_request = true, steps = {} },
  [58] = { name = "UPDATE_AD_GENERIC", dialogue = "updates", has_request = true, steps = {} },
  [59] = { name = "INVALIDATE_ADS_GENERIC", dialogue = "updates", has_request = true, steps = {} },
  [60] = { name = "UPDATE_STARTD_AD_WITH_ACK", has_request = true, steps = { { side = 1, layout = L.UPDATE_STARTD_AD_WITH_ACK_REPLY, owed = true } } },
  [67] = { name = "CCB_REGISTER", dialogue = "ccb_register", has_request = true, steps = {} },
  [68] = { name = "CCB_REQUEST", dialogue = "ccb_request", has_request = true, steps = {} },
  [69] = { name = "CCB_REVERSE_CONNECT", has_request = true, steps = {} },
  [70] = { name = "UPDATE_GRID_AD", dialogue = "updates", has_request = true, steps = {} },
  [71] = { name = "QUERY_GRID_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_GRID_ADS_REPLY, owed = true } } },
  [72] = { name = "INVALIDATE_GRID_ADS", dialogue = "updates", has_request = true, steps = {} },
  [73] = { name = "MERGE_STARTD_AD", dialogue = "updates", has_request = true, steps = {} },
  [74] = { name = "QUERY_GENERIC_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_GENERIC_ADS_REPLY, owed = true } } },
  [75] = { name = "SHARED_PORT_CONNECT", has_request = true, steps = {} },
  [76] = { name = "SHARED_PORT_PASS_SOCK", steps = {} },
  [77] = { name = "UPDATE_ACCOUNTING_AD", dialogue = "updates", has_request = true, steps = {} },
  [78] = { name = "QUERY_ACCOUNTING_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_ACCOUNTING_ADS_REPLY, owed = true } } },
  [79] = { name = "INVALIDATE_ACCOUNTING_ADS", dialogue = "updates", has_request = true, steps = {} },
  [80] = { name = "UPDATE_OWN_SUBMITTOR_AD", dialogue = "updates", has_request = true, steps = {} },
  [81] = { name = "IMPERSONATION_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.IMPERSONATION_TOKEN_REQUEST_REPLY, repeats = true } } },
  [82] = { name = "CCB_PROXY_CONNECT", dialogue = "ccb_request", has_request = true, steps = {} },
  [401] = { name = "CONTINUE_CLAIM", has_request = true, steps = {} },
  [402] = { name = "SUSPEND_CLAIM", has_request = true, steps = {} },
  [403] = { name = "DEACTIVATE_CLAIM", has_request = true, steps = { { side = 1, layout = L.DEACTIVATE_CLAIM_REPLY } } },
  [404] = { name = "DEACTIVATE_CLAIM_FORCIBLY", has_request = true, steps = { { side = 1, layout = L.DEACTIVATE_CLAIM_FORCIBLY_REPLY } } },
  [405] = { name = "LOCAL_STATUS", steps = {} },
  [407] = { name = "PERMISSION", has_request = true, steps = {} },
  [413] = { name = "DEACTIVATE_CLAIM_JOB_DONE", has_request = true, steps = { { side = 1, layout = L.DEACTIVATE_CLAIM_JOB_DONE_REPLY } } },
  [416] = { name = "NEGOTIATE", dialogue = "negotiation", has_request = true, steps = {} },
  [417] = { name = "SEND_JOB_INFO", steps = {} },
  [418] = { name = "NO_MORE_JOBS", steps = {} },
  [419] = { name = "JOB_INFO", has_request = true, steps = {} },
  [421] = { name = "RESCHEDULE", steps = {} },
  [425] = { name = "END_NEGOTIATE", steps = {} },
  [426] = { name = "REJECTED", steps = {} },
  [427] = { name = "X_EVENT_NOTIFICATION", steps = {} },
  [429] = { name = "GET_HISTORY", has_request = true, steps = { { side = 1, layout = L.GET_HISTORY_REPLY, owed = true, repeats = true } } },
  [440] = { name = "MATCH_INFO", has_request = true, steps = {} },
  [441] = { name = "ALIVE", has_request = true, steps = { { side = 1, layout = L.ALIVE_REPLY } } },
  [442] = { name = "REQUEST_CLAIM", has_request = true, steps = { { side = 1, layout = L.REQUEST_CLAIM_REPLY, owed = true } } },
  [443] = { name = "RELEASE_CLAIM", has_request = true, steps = { { side = 1, layout = L.RELEASE_CLAIM_REPLY } } },
  [444] = { name = "ACTIVATE_CLAIM", dialogue = "activation", has_request = true, steps = { { side = 1, layout = L.ACTIVATE_CLAIM_REPLY, owed = true } } },
  [447] = { name = "VACATE_ALL_CLAIMS", steps = {} },
  [448] = { name = "GIVE_STATE", steps = { { side = 1, layout = L.GIVE_STATE_REPLY, owed = true } } },
  [449] = { name = "SET_PRIORITY", has_request = true, steps = {} },
  [451] = { name = "GET_PRIORITY", steps = { { side = 1, layout = L.GET_PRIORITY_REPLY, owed = true } } },
  [452] = { name = "DAEMONS_OFF_FLEX", has_request = true, steps = { { side = 1, layout = L.DAEMONS_OFF_FLEX_REPLY } } },
  [453] = { name = "RESTART", steps = {} },
  [454] = { name = "DAEMONS_OFF", steps = {} },
  [455] = { name = "DAEMONS_ON", steps = {} },
  [456] = { name = "MASTER_OFF", steps = {} },
  [457] = { name = "CONFIG_VAL", has_request = true, steps = { { side = 1, layout = L.CONFIG_VAL_REPLY, owed = true } } },
  [458] = { name = "RESET_USAGE", has_request = true, steps = {} },
  [459] = { name = "SET_PRIORITYFACTOR", has_request = true, steps = { { side = 1, layout = L.SET_PRIORITYFACTOR_REPLY } } },
  [460] = { name = "RESET_ALL_USAGE", steps = {} },
  [461] = { name = "DAEMONS_OFF_FAST", steps = {} },
  [462] = { name = "MASTER_OFF_FAST", steps = {} },
  [463] = { name = "GET_RESLIST", has_request = true, steps = { { side = 1, layout = L.GET_RESLIST_REPLY, owed = true } } },
  [464] = { name = "ATTEMPT_ACCESS", has_request = true, steps = { { side = 1, layout = L.ATTEMPT_ACCESS_REPLY, owed = true } } },
  [465] = { name = "VACATE_CLAIM", has_request = true, steps = {} },
  [467] = { name = "DAEMON_OFF", has_request = true, steps = {} },
  [468] = { name = "DAEMON_OFF_FAST", has_request = true, steps = {} },
  [469] = { name = "DAEMON_ON", has_request = true, steps = {} },
  [470] = { name = "GIVE_TOTALS_CLASSAD", steps = { { side = 1, layout = L.GIVE_TOTALS_CLASSAD_REPLY } } },
  [472] = { name = "PERMISSION_AND_AD", has_request = true, steps = {} },
  [474] = { name = "VACATE_ALL_FAST", steps = {} },
  [475] = { name = "VACATE_CLAIM_FAST", has_request = true, steps = {} },
  [476] = { name = "REJECTED_WITH_REASON", has_request = true, steps = {} },
  [477] = { name = "START_AGENT", steps = {} },
  [478] = { name = "ACT_ON_JOBS", has_request = true, steps = { { side = 1, layout = L.ACT_ON_JOBS_REPLY, owed = true }, { side = 0, layout = L.ACT_ON_JOBS_2 }, { side = 1, layout = L.ACT_ON_JOBS_REPLY_2 } } },
  [479] = { name = "STORE_CRED", has_request = true, steps = { { side = 1, layout = L.STORE_CRED_REPLY, repeats = true } } },
  [480] = { name = "SPOOL_JOB_FILES", dialogue = "spool", has_request = true, steps = {} },
  [482] = { name = "DELETE_USER", has_request = true, steps = {} },
  [483] = { name = "DAEMON_OFF_PEACEFUL", has_request = true, steps = {} },
  [484] = { name = "DAEMONS_OFF_PEACEFUL", steps = {} },
  [485] = { name = "RESTART_PEACEFUL", steps = {} },
  [486] = { name = "TRANSFER_DATA", dialogue = "retrieve", has_request = true, steps = {} },
  [487] = { name = "UPDATE_GSI_CRED", dialogue = "opaque", has_request = true, steps = {} },
  [488] = { name = "SPOOL_JOB_FILES_WITH_PERMS", dialogue = "spool", has_request = true, steps = {} },
  [489] = { name = "TRANSFER_DATA_WITH_PERMS", dialogue = "retrieve", has_request = true, steps = {} },
  [490] = { name = "CHILD_ON", has_request = true, steps = {} },
  [491] = { name = "CHILD_OFF", has_request = true, steps = {} },
  [492] = { name = "CHILD_OFF_FAST", has_request = true, steps = {} },
  [493] = { name = "NEGOTIATE_WITH_SIGATTRS", dialogue = "negotiation", has_request = true, steps = {} },
  [494] = { name = "SET_ACCUMUSAGE", has_request = true, steps = {} },
  [495] = { name = "SET_BEGINTIME", has_request = true, steps = {} },
  [496] = { name = "SET_LASTTIME", has_request = true, steps = {} },
  [497] = { name = "STORE_POOL_CRED", has_request = true, steps = { { side = 1, layout = L.STORE_POOL_CRED_REPLY, repeats = true } } },
  [499] = { name = "DELEGATE_GSI_CRED_SCHEDD", has_request = true, steps = { { side = 1, layout = L.DELEGATE_GSI_CRED_SCHEDD_REPLY, owed = true }, { side = 0, layout = L.DELEGATE_GSI_CRED_SCHEDD_2 }, { side = 1, layout = L.DELEGATE_GSI_CRED_SCHEDD_REPLY_2 } } },
  [500] = { name = "DELEGATE_GSI_CRED_STARTER", steps = { { side = 1, layout = L.DELEGATE_GSI_CRED_STARTER_REPLY, owed = true }, { side = 0, layout = L.DELEGATE_GSI_CRED_STARTER_2 }, { side = 1, layout = L.DELEGATE_GSI_CRED_STARTER_REPLY_2 } } },
  [501] = { name = "DELEGATE_GSI_CRED_STARTD", steps = { { side = 1, layout = L.DELEGATE_GSI_CRED_STARTD_REPLY }, { side = 0, layout = L.DELEGATE_GSI_CRED_STARTD_2, repeats = true } } },
  [502] = { name = "REQUEST_SANDBOX_LOCATION", steps = {} },
  [503] = { name = "VM_UNIV_GAHP_ERROR", has_request = true, steps = {} },
  [504] = { name = "VM_UNIV_VMPID", has_request = true, steps = {} },
  [505] = { name = "VM_UNIV_GUEST_IP", has_request = true, steps = {} },
  [506] = { name = "VM_UNIV_GUEST_MAC", has_request = true, steps = {} },
  [507] = { name = "TRANSFER_QUEUE_REQUEST", has_request = true, steps = { { side = 1, layout = L.TRANSFER_QUEUE_REQUEST_REPLY }, { side = 0, layout = L.TRANSFER_QUEUE_REQUEST_2, repeats = true } } },
  [508] = { name = "SET_SHUTDOWN_PROGRAM", has_request = true, steps = {} },
  [509] = { name = "GET_JOB_CONNECT_INFO", has_request = true, steps = { { side = 1, layout = L.GET_JOB_CONNECT_INFO_REPLY, owed = true } } },
  [510] = { name = "RECYCLE_SHADOW", has_request = true, steps = { { side = 1, layout = L.RECYCLE_SHADOW_REPLY, owed = true }, { side = 0, layout = L.RECYCLE_SHADOW_2 } } },
  [511] = { name = "CLEAR_DIRTY_JOB_ATTRS", has_request = true, steps = {} },
  [512] = { name = "DRAIN_JOBS", has_request = true, steps = { { side = 1, layout = L.DRAIN_JOBS_REPLY, owed = true } } },
  [513] = { name = "CANCEL_DRAIN_JOBS", has_request = true, steps = { { side = 1, layout = L.CANCEL_DRAIN_JOBS_REPLY, owed = true } } },
  [514] = { name = "GET_PRIORITY_ROLLUP", steps = { { side = 1, layout = L.GET_PRIORITY_ROLLUP_REPLY, owed = true } } },
  [515] = { name = "QUERY_SCHEDD_HISTORY", has_request = true, steps = { { side = 1, layout = L.QUERY_SCHEDD_HISTORY_REPLY, owed = true, repeats = true } } },
  [516] = { name = "QUERY_JOB_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_JOB_ADS_REPLY, owed = true, repeats = true } } },
  [518] = { name = "SEND_RESOURCE_REQUEST_LIST", has_request = true, steps = {} },
  [519] = { name = "QUERY_JOB_ADS_WITH_AUTH", has_request = true, steps = { { side = 1, layout = L.QUERY_JOB_ADS_WITH_AUTH_REPLY, owed = true, repeats = true } } },
  [520] = { name = "FETCH_PROXY_DELEGATION", has_request = true, steps = { { side = 1, layout = L.FETCH_PROXY_DELEGATION_REPLY, owed = true }, { side = 0, layout = L.FETCH_PROXY_DELEGATION_2 }, { side = 1, layout = L.FETCH_PROXY_DELEGATION_REPLY_2 } } },
  [521] = { name = "REASSIGN_SLOT", has_request = true, steps = { { side = 1, layout = L.REASSIGN_SLOT_REPLY, owed = true } } },
  [522] = { name = "COALESCE_SLOTS", has_request = true, steps = { { side = 1, layout = L.COALESCE_SLOTS_REPLY, owed = true } } },
  [523] = { name = "COLLECTOR_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.COLLECTOR_TOKEN_REQUEST_REPLY, repeats = true } } },
  [524] = { name = "GET_CEILING", steps = {} },
  [525] = { name = "SET_CEILING", has_request = true, steps = {} },
  [526] = { name = "EXPORT_JOBS", has_request = true, steps = { { side = 1, layout = L.EXPORT_JOBS_REPLY, owed = true } } },
  [527] = { name = "IMPORT_EXPORTED_JOB_RESULTS", has_request = true, steps = { { side = 1, layout = L.IMPORT_EXPORTED_JOB_RESULTS_REPLY, owed = true } } },
  [528] = { name = "UNEXPORT_JOBS", has_request = true, steps = { { side = 1, layout = L.UNEXPORT_JOBS_REPLY, owed = true } } },
  [529] = { name = "GET_FLOOR", steps = {} },
  [530] = { name = "SET_FLOOR", has_request = true, steps = {} },
  [531] = { name = "DIRECT_ATTACH", has_request = true, steps = { { side = 1, layout = L.DIRECT_ATTACH_REPLY, owed = true } } },
  [532] = { name = "MANAGE_CEILING", has_request = true, steps = { { side = 1, layout = L.MANAGE_CEILING_REPLY, owed = true } } },
  [533] = { name = "MANAGE_FLOOR", has_request = true, steps = { { side = 1, layout = L.MANAGE_FLOOR_REPLY, owed = true } } },
  [534] = { name = "MANAGE_PRIORITY_FACTOR", has_request = true, steps = { { side = 1, layout = L.MANAGE_PRIORITY_FACTOR_REPLY, owed = true } } },
  [540] = { name = "QUERY_USERREC_ADS", has_request = true, steps = { { side = 1, layout = L.QUERY_USERREC_ADS_REPLY, owed = true, repeats = true } } },
  [541] = { name = "ENABLE_USERREC", has_request = true, steps = { { side = 1, layout = L.ENABLE_USERREC_REPLY, owed = true } } },
  [542] = { name = "DISABLE_USERREC", has_request = true, steps = { { side = 1, layout = L.DISABLE_USERREC_REPLY, owed = true } } },
  [543] = { name = "EDIT_USERREC", has_request = true, steps = { { side = 1, layout = L.EDIT_USERREC_REPLY, owed = true } } },
  [544] = { name = "RESET_USERREC", has_request = true, steps = { { side = 1, layout = L.RESET_USERREC_REPLY, owed = true } } },
  [549] = { name = "DELETE_USERREC", has_request = true, steps = { { side = 1, layout = L.DELETE_USERREC_REPLY, owed = true } } },
  [550] = { name = "GET_CONTACT_INFO", has_request = true, steps = { { side = 1, layout = L.GET_CONTACT_INFO_REPLY, owed = true } } },
  [551] = { name = "CREATE_OCU_FOR_USERREC", has_request = true, steps = { { side = 1, layout = L.CREATE_OCU_FOR_USERREC_REPLY, owed = true } } },
  [552] = { name = "REMOVE_OCU_FROM_USERREC", has_request = true, steps = { { side = 1, layout = L.REMOVE_OCU_FROM_USERREC_REPLY, owed = true } } },
  [553] = { name = "QUERY_OCU_FROM_USERREC", has_request = true, steps = { { side = 1, layout = L.QUERY_OCU_FROM_USERREC_REPLY, owed = true } } },
  [554] = { name = "REACTIVATE_CLAIM_CHECK", has_request = true, steps = { { side = 1, layout = L.REACTIVATE_CLAIM_CHECK_REPLY } } },
  [555] = { name = "PLACEMENT_USER_LOGIN", has_request = true, steps = { { side = 1, layout = L.PLACEMENT_USER_LOGIN_REPLY, repeats = true } } },
  [556] = { name = "PLACEMENT_QUERY_USERS", has_request = true, steps = { { side = 1, layout = L.PLACEMENT_QUERY_USERS_REPLY, owed = true } } },
  [557] = { name = "PLACEMENT_QUERY_TOKENS", has_request = true, steps = { { side = 1, layout = L.PLACEMENT_QUERY_TOKENS_REPLY, repeats = true } } },
  [558] = { name = "PLACEMENT_QUERY_AUTHORIZATIONS", has_request = true, steps = { { side = 1, layout = L.PLACEMENT_QUERY_AUTHORIZATIONS_REPLY, owed = true } } },
  [559] = { name = "CREATE_STARTUP_LIMIT", has_request = true, steps = { { side = 1, layout = L.CREATE_STARTUP_LIMIT_REPLY, owed = true } } },
  [560] = { name = "QUERY_STARTUP_LIMITS", has_request = true, steps = { { side = 1, layout = L.QUERY_STARTUP_LIMITS_REPLY, owed = true, repeats = true } } },
  [561] = { name = "DEACTIVATE_CLAIM_FINAL_XFER", has_request = true, steps = { { side = 1, layout = L.DEACTIVATE_CLAIM_FINAL_XFER_REPLY } } },
  [562] = { name = "REHOME", has_request = true, steps = { { side = 1, layout = L.REHOME_REPLY, owed = true } } },
  [563] = { name = "COMMAND_DATA_SLOT", has_request = true, steps = { { side = 1, layout = L.COMMAND_DATA_SLOT_REPLY, owed = true } } },
  [700] = { name = "HAD_ALIVE_CMD", has_request = true, steps = {} },
  [701] = { name = "HAD_SEND_ID_CMD", has_request = true, steps = {} },
  [703] = { name = "HAD_BEFORE_PASSIVE_STATE", has_request = true, steps = {} },
  [704] = { name = "HAD_AFTER_ELECTION_STATE", has_request = true, steps = {} },
  [705] = { name = "HAD_AFTER_LEADER_STATE", has_request = true, steps = {} },
  [706] = { name = "HAD_IN_LEADER_STATE", has_request = true, steps = {} },
  [800] = { name = "REPLICATION_TRANSFER_FILE", has_request = true, steps = {} },
  [801] = { name = "REPLICATION_LEADER_VERSION", has_request = true, steps = {} },
  [802] = { name = "REPLICATION_NEWLY_JOINED_VERSION", has_request = true, steps = {} },
  [803] = { name = "REPLICATION_GIVING_UP_VERSION", has_request = true, steps = {} },
  [804] = { name = "REPLICATION_SOLICIT_VERSION", has_request = true, steps = {} },
  [805] = { name = "REPLICATION_SOLICIT_VERSION_REPLY", has_request = true, steps = {} },
  [806] = { name = "REPLICATION_TRANSFER_FILE_NEW", dialogue = "opaque", has_request = true, steps = {} },
  [1000] = { name = "CA_AUTH_CMD", dialogue = "reconnect", has_request = true, steps = { { side = 1, layout = L.CA_AUTH_CMD_REPLY, owed = true } } },
  [1001] = { name = "CA_REQUEST_CLAIM", steps = {} },
  [1002] = { name = "CA_RELEASE_CLAIM", steps = {} },
  [1003] = { name = "CA_ACTIVATE_CLAIM", steps = {} },
  [1004] = { name = "CA_DEACTIVATE_CLAIM", steps = {} },
  [1005] = { name = "CA_SUSPEND_CLAIM", steps = {} },
  [1006] = { name = "CA_RESUME_CLAIM", steps = {} },
  [1007] = { name = "CA_RENEW_LEASE_FOR_CLAIM", steps = {} },
  [1009] = { name = "CA_UPDATE_MACHINE_AD", steps = {} },
  [1010] = { name = "CA_BULK_REQUEST", steps = {} },
  [1111] = { name = "QMGMT_READ_CMD", dialogue = "queue", steps = {} },
  [1112] = { name = "QMGMT_WRITE_CMD", dialogue = "queue", steps = {} },
  [1200] = { name = "CA_CMD", dialogue = "reconnect", has_request = true, steps = { { side = 1, layout = L.CA_CMD_REPLY, owed = true } } },
  [1201] = { name = "CA_LOCATE_STARTER", steps = {} },
  [1202] = { name = "CA_RECONNECT_JOB", steps = {} },
  [1500] = { name = "STARTER_VACATE_JOB", has_request = true, steps = { { side = 1, layout = L.STARTER_VACATE_JOB_REPLY, owed = true } } },
  [1501] = { name = "CREATE_JOB_OWNER_SEC_SESSION", has_request = true, steps = { { side = 1, layout = L.CREATE_JOB_OWNER_SEC_SESSION_REPLY, owed = true } } },
  [1502] = { name = "START_SSHD", has_request = true, steps = { { side = 1, layout = L.START_SSHD_REPLY, owed = true } } },
  [1503] = { name = "STARTER_PEEK", dialogue = "peek", has_request = true, steps = { { side = 1, layout = L.STARTER_PEEK_REPLY, owed = true } } },
  [60000] = { name = "DC_RAISESIGNAL", has_request = true, steps = {} },
  [60002] = { name = "DC_CONFIG_PERSIST", has_request = true, steps = { { side = 1, layout = L.DC_CONFIG_PERSIST_REPLY, owed = true } } },
  [60003] = { name = "DC_CONFIG_RUNTIME", has_request = true, steps = { { side = 1, layout = L.DC_CONFIG_RUNTIME_REPLY, owed = true } } },
  [60004] = { name = "DC_RECONFIG", steps = {} },
  [60005] = { name = "DC_OFF_GRACEFUL", steps = {} },
  [60006] = { name = "DC_OFF_FAST", steps = {} },
  [60007] = { name = "DC_CONFIG_VAL", has_request = true, steps = { { side = 1, layout = L.DC_CONFIG_VAL_REPLY, owed = true } } },
  [60008] = { name = "DC_CHILDALIVE", has_request = true, steps = {} },
  [60009] = { name = "DC_SERVICEWAITPIDS", steps = {} },
  [60010] = { name = "DC_AUTHENTICATE", has_request = true, steps = {} },
  [60011] = { name = "DC_NOP", steps = {} },
  [60012] = { name = "DC_RECONFIG_FULL", steps = {} },
  [60013] = { name = "DC_FETCH_LOG", dialogue = "fetch_log", has_request = true, steps = {} },
  [60014] = { name = "DC_INVALIDATE_KEY", has_request = true, steps = {} },
  [60015] = { name = "DC_OFF_PEACEFUL", steps = {} },
  [60016] = { name = "DC_SET_PEACEFUL_SHUTDOWN", steps = {} },
  [60017] = { name = "DC_TIME_OFFSET", has_request = true, steps = { { side = 1, layout = L.DC_TIME_OFFSET_REPLY, owed = true } } },
  [60018] = { name = "DC_PURGE_LOG", has_request = true, steps = { { side = 1, layout = L.DC_PURGE_LOG_REPLY, owed = true } } },
  [60020] = { name = "DC_NOP_READ", steps = {} },
  [60021] = { name = "DC_NOP_WRITE", steps = {} },
  [60022] = { name = "DC_NOP_NEGOTIATOR", steps = {} },
  [60023] = { name = "DC_NOP_ADMINISTRATOR", steps = {} },
  [60024] = { name = "DC_NOP_OWNER", steps = {} },
  [60025] = { name = "DC_NOP_CONFIG", steps = {} },
  [60026] = { name = "DC_NOP_DAEMON", steps = {} },
  [60027] = { name = "DC_NOP_ADVERTISE_STARTD", steps = {} },
  [60028] = { name = "DC_NOP_ADVERTISE_SCHEDD", steps = {} },
  [60029] = { name = "DC_NOP_ADVERTISE_MASTER", steps = {} },
  [60040] = { name = "DC_SEC_QUERY", steps = { { side = 1, layout = L.DC_SEC_QUERY_REPLY } } },
  [60041] = { name = "DC_SET_FORCE_SHUTDOWN", steps = {} },
  [60042] = { name = "DC_OFF_FORCE", steps = {} },
  [60043] = { name = "DC_SET_READY", has_request = true, steps = {} },
  [60044] = { name = "DC_QUERY_READY", has_request = true, steps = { { side = 1, layout = L.DC_QUERY_READY_REPLY, owed = true } } },
  [60045] = { name = "DC_QUERY_INSTANCE", steps = { { side = 1, layout = L.DC_QUERY_INSTANCE_REPLY, owed = true } } },
  [60046] = { name = "DC_GET_SESSION_TOKEN", has_request = true, steps = { { side = 1, layout = L.DC_GET_SESSION_TOKEN_REPLY, repeats = true } } },
  [60047] = { name = "DC_START_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.DC_START_TOKEN_REQUEST_REPLY, repeats = true } } },
  [60048] = { name = "DC_FINISH_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.DC_FINISH_TOKEN_REQUEST_REPLY, repeats = true } } },
  [60049] = { name = "DC_LIST_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.DC_LIST_TOKEN_REQUEST_REPLY, repeats = true } } },
  [60050] = { name = "DC_APPROVE_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.DC_APPROVE_TOKEN_REQUEST_REPLY, repeats = true } } },
  [60051] = { name = "DC_AUTO_APPROVE_TOKEN_REQUEST", has_request = true, steps = { { side = 1, layout = L.DC_AUTO_APPROVE_TOKEN_REQUEST_REPLY, repeats = true } } },
  [60052] = { name = "DC_EXCHANGE_SCITOKEN", has_request = true, steps = { { side = 1, layout = L.DC_EXCHANGE_SCITOKEN_REPLY, repeats = true } } },
  [61000] = { name = "FILETRANS_UPLOAD", dialogue = "transfer", has_request = true, steps = {} },
  [61001] = { name = "FILETRANS_DOWNLOAD", dialogue = "transfer", has_request = true, steps = {} },
  [61500] = { name = "DAGMAN_GENERIC", has_request = true, steps = { { side = 1, layout = L.DAGMAN_GENERIC_REPLY, owed = true } } },
  [71000] = { name = "SHADOW_UPDATEINFO", has_request = true, steps = {} },
  [71002] = { name = "MPI_START_COMRADE", steps = {} },
  [71003] = { name = "GIVE_MATCHES", has_request = true, steps = { { side = 1, layout = L.GIVE_MATCHES_REPLY, owed = true } } },
  [71005] = { name = "UPDATE_JOBAD", steps = {} },
  [71006] = { name = "TRANSFER_SANDBOX_AND_RM_JOB", steps = {} },
  [72000] = { name = "SQUAWK", steps = {} },
  [73000] = { name = "GRIDMAN_CHECK_LEASES", steps = {} },
  [81000] = { name = "CREDD_STORE_CRED", steps = {} },
  [81001] = { name = "CREDD_GET_CRED", has_request = true, steps = { { side = 1, layout = L.CREDD_GET_CRED_REPLY, repeats = true } } },
  [81002] = { name = "CREDD_REMOVE_CRED", steps = {} },
  [81003] = { name = "CREDD_QUERY_CRED", steps = {} },
  [81004] = { name = "CREDD_GET_TOKEN", has_request = true, steps = { { side = 1, layout = L.CREDD_GET_TOKEN_REPLY, repeats = true } } },
  [81020] = { name = "CREDD_REFRESH_ALL", steps = {} },
  [81030] = { name = "CREDD_CHECK_CREDS", has_request = true, steps = { { side = 1, layout = L.CREDD_CHECK_CREDS_REPLY, repeats = true } } },
  [81099] = { name = "CREDD_GET_PASSWD", has_request = true, steps = { { side = 1, layout = L.CREDD_GET_PASSWD_REPLY, repeats = true } } },
  [81100] = { name = "CREDD_NOP", steps = {} },
}
declared.syscall_replies = {
  [-63] = { success = L.get_job_info_reply, failure = L.CALL_FAILED },
  [-76] = { success = L.get_user_info_reply, failure = L.CALL_FAILED },
  [-77] = { success = L.register_starter_info_reply, failure = L.CALL_FAILED },
  [-81] = { success = L.register_job_info_reply, failure = L.CALL_FAILED },
  [-82] = { success = L.job_termination_reply, failure = L.CALL_FAILED },
  [-75] = { success = L.register_mpi_master_info_reply, failure = L.CALL_FAILED },
  [-62] = { success = L.register_machine_info_reply, failure = L.CALL_FAILED },
  [-64] = { success = L.get_executable_reply, failure = L.CALL_FAILED },
  [-78] = { success = L.begin_execution_reply, failure = L.CALL_FAILED },
  [-84] = { success = L.dprintf_stats_reply, failure = L.CALL_FAILED },
  [-65] = { success = L.job_exit_reply, failure = L.CALL_FAILED },
  [304] = L.event_notification_reply,
  [305] = L.request_guidance_reply,
  [288] = { success = L.get_sec_session_info_reply, failure = L.CALL_FAILED },
  [302] = L.getcreds_reply,
  [-85] = L.get_docker_creds_reply,
  [66] = { success = L.open_reply, failure = L.CALL_FAILED },
  [10] = { success = L.close_reply, failure = L.CALL_FAILED },
  [26] = { success = L.fsync_reply, failure = L.CALL_FAILED },
  [54] = { success = L.lseek_reply, failure = L.CALL_FAILED },
  [71] = { success = L.read_reply, failure = L.CALL_FAILED },
  [289] = { success = L.pread_reply, failure = L.CALL_FAILED },
  [299] = { success = L.sread_reply, failure = L.CALL_FAILED },
  [120] = { success = L.write_reply, failure = L.CALL_FAILED },
  [290] = { success = L.pwrite_reply, failure = L.CALL_FAILED },
  [291] = { success = L.swrite_reply, failure = L.CALL_FAILED },
  [115] = { success = L.unlink_reply, failure = L.CALL_FAILED },
  [79] = { success = L.rmdir_reply, failure = L.CALL_FAILED },
  [292] = { success = L.rmall_reply, failure = L.CALL_FAILED },
  [78] = { success = L.rename_reply, failure = L.CALL_FAILED },
  [52] = { success = L.link_reply, failure = L.CALL_FAILED },
  [111] = { success = L.symlink_reply, failure = L.CALL_FAILED },
  [58] = { success = L.mkdir_reply, failure = L.CALL_FAILED },
  [1] = { success = L.access_reply, failure = L.CALL_FAILED },
  [7] = { success = L.chmod_reply, failure = L.CALL_FAILED },
  [113] = { success = L.truncate_reply, failure = L.CALL_FAILED },
  [8] = { success = L.chown_reply, failure = L.CALL_FAILED },
  [251] = { success = L.lchown_reply, failure = L.CALL_FAILED },
  [242] = { success = L.utime_reply, failure = L.CALL_FAILED },
  [19] = { success = L.fchmod_reply, failure = L.CALL_FAILED },
  [27] = { success = L.ftruncate_reply, failure = L.CALL_FAILED },
  [20] = { success = L.fchown_reply, failure = L.CALL_FAILED },
  [108] = { success = L.stat_reply, failure = L.CALL_FAILED },
  [55] = { success = L.lstat_reply, failure = L.CALL_FAILED },
  [109] = { success = L.statfs_reply, failure = L.CALL_FAILED },
  [293] = { success = L.getfile_reply, failure = L.CALL_FAILED },
  [24] = { success = L.fstat_reply, failure = L.CALL_FAILED },
  [25] = { success = L.fstatfs_reply, failure = L.CALL_FAILED },
  [72] = { success = L.readlink_reply, failure = L.CALL_FAILED },
  [298] = { success = L.whoareyou_reply, failure = L.CALL_FAILED },
  [297] = { success = L.whoami_reply, failure = L.CALL_FAILED },
  [294] = { success = L.putfile_reply, failure = L.CALL_FAILED },
  [296] = { success = L.getdir_reply, failure = L.CALL_FAILED },
  [295] = { success = L.getlongdir_reply, failure = L.CALL_FAILED },
  [-74] = { success = L.get_file_info_new_reply, failure = L.CALL_FAILED },
  [285] = { success = L.get_job_attr_reply, failure = L.CALL_FAILED },
  [286] = { success = L.set_job_attr_reply, failure = L.CALL_FAILED },
  [287] = { success = L.constrain_reply, failure = L.CALL_FAILED },
}
declared.queue_replies = {
  [10036] = L.GetCapabilities_reply,
  [10030] = { success = L.SetEffectiveOwner_reply, failure = L.CALL_FAILED },
  [10035] = { success = L.SetAllowProtectedAttrChanges_reply, failure = L.CALL_FAILED },
  [10023] = { success = L.BeginTransaction_reply, failure = L.CALL_FAILED },
  [10024] = { success = L.AbortTransaction_reply, failure = L.CALL_FAILED },
  [10002] = { success = L.NewCluster_reply, failure = L.CALL_FAILED },
  [10003] = { success = L.NewProc_reply, failure = L.CALL_FAILED },
  [10004] = { success = L.DestroyCluster_reply, failure = L.CALL_FAILED },
  [10005] = { success = L.DestroyProc_reply, failure = L.CALL_FAILED },
  [10016] = { success = L.DestroyClusterByConstraint_reply, failure = L.CALL_FAILED },
  [10006] = { success = L.SetAttribute_reply, failure = L.CALL_FAILED },
  [10027] = { success = L.SetAttribute2_reply, failure = L.CALL_FAILED },
  [10021] = { success = L.SetAttributeByConstraint_reply, failure = L.CALL_FAILED },
  [10032] = { success = L.SetAttributeByConstraint2_reply, failure = L.CALL_FAILED },
  [10025] = { success = L.SetTimerAttribute_reply, failure = L.CALL_FAILED },
  [10012] = { success = L.DeleteAttribute_reply, failure = L.CALL_FAILED },
  [10008] = { success = L.GetAttributeFloat_reply, failure = L.CALL_FAILED },
  [10009] = { success = L.GetAttributeInt_reply, failure = L.CALL_FAILED },
  [10010] = { success = L.GetAttributeString_reply, failure = L.CALL_FAILED },
  [10011] = { success = L.GetAttributeExpr_reply, failure = L.CALL_FAILED },
  [10018] = { success = L.GetJobAd_reply, failure = L.CALL_FAILED },
  [10033] = { success = L.GetDirtyAttributes_reply, failure = L.CALL_FAILED },
  [10019] = { success = L.GetJobByConstraint_reply, failure = L.CALL_FAILED },
  [10013] = { success = L.GetNextJob_reply, failure = L.CALL_FAILED },
  [10020] = { success = L.GetNextJobByConstraint_reply, failure = L.CALL_FAILED },
  [10034] = { success = L.GetNextDirtyJobByConstraint_reply, failure = L.CALL_FAILED },
  [10026] = L.GetAllJobsByConstraint_reply,
  [10037] = { success = L.SetJobFactory_reply, failure = L.CALL_FAILED },
  [10039] = L.SendMaterializeData_reply,
  [10040] = { success = L.SendJobQueueAd_reply, failure = L.CALL_FAILED },
  [10017] = { success = L.SendSpoolFile_reply, failure = L.CALL_FAILED },
  [10029] = { success = L.SendSpoolFileIfNeeded_reply, failure = L.CALL_FAILED },
  [10007] = { success = L.CommitTransactionNoFlags_reply, failure = L.CALL_FAILED },
  [10031] = { success = L.CommitTransaction_reply, failure = L.CALL_FAILED },
}
declared.value_types = {
  ["accessed"] = "int64",
  ["ack"] = "int64",
  ["address"] = "string",
  ["alive_interval"] = "int64",
  ["allow"] = "int64",
  ["allowed"] = "int64",
  ["assignment"] = "string",
  ["attributes"] = "string",
  ["certificate"] = "string",
  ["chunk"] = "int64",
  ["cipher"] = "int64",
  ["claim_id"] = "string",
  ["client"] = "string",
  ["client_nonce"] = "string",
  ["clock"] = "int64",
  ["cluster"] = "int64",
  ["code"] = "int64",
  ["committed"] = "int64",
  ["constraint"] = "string",
  ["count"] = "int64",
  ["credential"] = "string",
  ["credentials"] = "string",
  ["cutoff"] = "int64",
  ["data"] = "string",
  ["deadline"] = "int64",
  ["delivered"] = "int64",
  ["duration"] = "int64",
  ["end"] = "int64",
  ["errno"] = "int64",
  ["exit_reason"] = "int64",
  ["expiry"] = "int64",
  ["extra_claims"] = "string",
  ["fd"] = "int64",
  ["file"] = "string",
  ["filesystem_domain"] = "string",
  ["final"] = "int64",
  ["first"] = "int64",
  ["flags"] = "int64",
  ["found"] = "int64",
  ["from_time"] = "int64",
  ["gid"] = "int64",
  ["has_key"] = "int64",
  ["host"] = "string",
  ["id"] = "string",
  ["ids"] = "int64",
  ["instance"] = "string",
  ["is_primary"] = "int64",
  ["item"] = "int64",
  ["key"] = "string",
  ["kind"] = "int64",
  ["leftovers"] = "string",
  ["length"] = "int64",
  ["line"] = "string",
  ["lines"] = "string",
  ["lock_delay"] = "double",
  ["marker"] = "int64",
  ["mask"] = "int64",
  ["matches"] = "string",
  ["max_hang"] = "int64",
  ["method"] = "int64",
  ["methods"] = "int64",
  ["mode"] = "int64",
  ["mode_or_size"] = "int64",
  ["modified"] = "int64",
  ["more"] = "string",
  ["name"] = "string",
  ["new_path"] = "string",
  ["nonce"] = "string",
  ["offset"] = "int64",
  ["ok"] = "int64",
  ["options"] = "int64",
  ["owner"] = "string",
  ["path"] = "string",
  ["pid"] = "int64",
  ["proc"] = "int64",
  ["proceed"] = "int64",
  ["program"] = "string",
  ["projection"] = "string",
  ["proof"] = "string",
  ["reason"] = "string",
  ["reconnect_id"] = "string",
  ["reconnect_info"] = "string",
  ["reconnect_key"] = "string",
  ["record"] = "string",
  ["reply"] = "string",
  ["report"] = "string",
  ["request"] = "string",
  ["result"] = "string",
  ["rval"] = "int64",
  ["schedd"] = "string",
  ["seconds"] = "int64",
  ["secrets"] = "string",
  ["server"] = "string",
  ["server_length"] = "int64",
  ["session"] = "string",
  ["signal"] = "int64",
  ["size"] = "int64",
  ["slot"] = "string",
  ["slots"] = "string",
  ["soft"] = "int64",
  ["starter"] = "string",
  ["starter_pid"] = "string",
  ["starter_version"] = "int64",
  ["state"] = "string",
  ["status"] = "int64",
  ["stride_length"] = "int64",
  ["stride_skip"] = "int64",
  ["subcode"] = "int64",
  ["submitter"] = "string",
  ["subsystem"] = "string",
  ["success"] = "int64",
  ["text"] = "string",
  ["times"] = "int64",
  ["to_time"] = "int64",
  ["token"] = "string",
  ["transfer_id"] = "string",
  ["transfer_info"] = "string",
  ["transfer_key"] = "string",
  ["type"] = "int64",
  ["uid"] = "int64",
  ["uid_domain"] = "string",
  ["unused"] = "string",
  ["url"] = "string",
  ["value"] = "string",
  ["values"] = "string",
  ["version"] = "string",
  ["version_address"] = "string",
  ["whence"] = "int64",
}
declared.findings = {
  ["partial-get"] = { severity = "error", rule = "The sender closes before a file has reached its announced size" },
  ["transfer-failed"] = { severity = "error", rule = "One side of a transfer reports a failure to the other, or the starter reports that it could not begin one" },
  ["reordered-update"] = { severity = "warning", rule = "An older update of one daemon run arrives after a newer one, and replaces it" },
  ["auth-failed"] = { severity = "error", rule = "Every authentication method failed" },
  ["permission-denied"] = { severity = "error", rule = "The server answers DENIED; or, sealed, it answers once and closes on a command that owes a payload; or a client keeps hanging up just after a good handshake" },
  ["stale-session"] = { severity = "note", rule = "A server does not know a client's session. A warning once one client meets it `stale_repeats` times" },
}
return declared
end)()

modules.classad = (function()
-- Looks attributes up in an ad without taking it apart. An ad is {text, first}: its lines, from an offset in a string.
-- One that was read to its end also has their `line_count`.

local byte, find, sub = string.byte, string.find, string.sub

local classad = {}

local BATCH = 1024 -- Lua's stack cannot hold the lines of the largest ad
local STRINGS = string.rep("s", BATCH)

local needles = setmetatable({}, { __index = function(known, name)
  known[name] = name .. " = "
  return known[name]
end })

function classad.expression(ad, name)
  if not ad then return nil end
  local text, from, needle = ad.text, ad.first, needles[name]
  while true do
    local start, stop = find(text, needle, from, true)
    if not start then return nil end
    if start == ad.first or byte(text, start - 1) == 0 then
      return sub(text, stop + 1, (find(text, "\0", stop, true) or 0) - 1)
    end
    from = stop
  end
end

-- Lists the lines of an ad that was read to its end. Struct splits them in one call, far faster than a pattern.
function classad.lines(ad)
  local lines = { Struct.unpack(sub(STRINGS, 1, ad.line_count), ad.text) }
  local at = table.remove(lines)
  while #lines < ad.line_count do
    local more = { Struct.unpack(sub(STRINGS, 1, ad.line_count - #lines), ad.text, at) }
    at = table.remove(more)
    for _, line in ipairs(more) do lines[#lines + 1] = line end
  end
  return lines
end

function classad.unquoted(expression)
  if not expression or #expression < 2 or byte(expression) ~= 34 or byte(expression, -1) ~= 34 then return nil end
  local body = sub(expression, 2, -2)
  return find(body, '\\"', 1, true) and (body:gsub('\\"', '"')) or body
end

function classad.string(ad, name)
  return classad.unquoted(classad.expression(ad, name))
end

function classad.integer(ad, name)
  local expression = classad.expression(ad, name)
  return expression and #expression < 16 and find(expression, "^-?%d+$") and tonumber(expression) or nil
end

function classad.is_true(ad, name)
  local expression = classad.expression(ad, name)
  return expression == "true" or expression == "TRUE" or expression == "1"
end

return classad
end)()

modules.layout = (function()
-- Reads a message by its declared shape, as protocol/layout.py does. Every reader returns nil if the bytes do not fit.
--
-- Finding the end of an ad means visiting each attribute, and no dialogue needs what follows one. So the first pass
-- skims: it stops at the first ad. Only drawing reads a message to its end.

local classad = require("classad")
local declared = require("declared")

local byte, find, sub = string.byte, string.find, string.sub

local layout = {}

local SKIMMED, SEALED = "skimmed", "sealed"
local NULL_STRING, FRACTION = 0xAD, 2147483647
local MARKER = declared.SECRET_MARKER

-- The message being read: its `data`, and the `spans` where each value lies, which are nil when skimming. These two
-- are not upvalues, for the collector's sake (see heap.lua).
local input = {}
local size, at
local keyed -- its session has a key, which may encrypt each secret by itself
local stopped -- why the rest is not read

local function begin(data, has_key, spans)
  input.data, input.spans, size, at, keyed, stopped = data, spans, #data, 1, has_key, nil
end

function layout.integer_at(bytes, from)
  local a, b, c, d, e, f, g, h = byte(bytes, from, from + 7)
  if not h then return nil end
  if a > 127 then a = a - 256 end
  return (((a * 256 + b) * 256 + c) * 256 + d) * 4294967296 + ((e * 256 + f) * 256 + g) * 256 + h
end
local integer_at = layout.integer_at

-- Nearly every message opens with a small integer, and ciphertext does once in 2^39.
function layout.starts_with_integer(bytes, from)
  local head = sub(bytes, from, from + 4)
  return head == "\0\0\0\0\0" or head == "\255\255\255\255\255"
end

local function at_ciphertext()
  if not keyed or size - at < 7 then return false end
  local _, last = find(input.data, "^[ -~][ -~][ -~][ -~]+", at)
  return not last or byte(input.data, last + 1) ~= 0
end

local function skip(count)
  if not count or count < 0 or at + count > size + 1 then return nil end
  at = at + count
  return count
end

local read = {}

function read.int()
  at = at + 8
  return integer_at(input.data, at - 8)
end

function read.byte()
  at = at + 1
  return byte(input.data, at - 1)
end

function read.real()
  local fraction, exponent = read.int(), read.int()
  if not exponent or math.abs(fraction) > FRACTION or math.abs(exponent) > 1023 then return nil end
  return fraction / FRACTION * 2 ^ exponent
end

function read.str()
  local data, start = input.data, at
  if byte(data, start) == NULL_STRING then return skip(1) and "" end
  local stop = find(data, "\0", start, true)
  if not stop then return nil end
  at = stop + 1
  return sub(data, start, stop - 1)
end
read.hidden = read.str

function read.secret()
  if not at_ciphertext() then return read.str() end
  stopped = SEALED
  return nil
end

function read.blob()
  return skip(read.int())
end

function read.rest()
  return skip(size + 1 - at)
end

-- Returns how many lines it passed, which includes the markers. Stops early, with `stopped` set, at a private line that
-- is encrypted.
local function skip_lines(count)
  local text, from, marker_size, markers = input.data, at, #MARKER, 0
  for index = 1, count do
    local stop = find(text, "\0", from, true)
    if not stop then return nil end
    if stop - from <= marker_size then
      at = stop + 1
      if sub(text, from, stop - 1) == MARKER then
        if not read.secret() then return stopped and index + markers end
        stop = at - 1
        if byte(text, stop) == 0 then markers = markers + 1 end -- a null string is no line
      elseif not find(sub(text, from, stop), "=", 1, true) then
        return nil
      end
    end
    from = stop + 1
  end
  at = from
  return count + markers
end

function read.bare()
  local data, count, first = input.data, read.int(), at
  if not count or count < 0 or count > declared.MAX_ATTRIBUTES or count > size + 1 - at then return nil end
  if count > 0 and not input.spans then
    if not find(data, "^[ -<>-~]+=", at) and sub(data, at, at + #MARKER) ~= MARKER .. "\0" then return nil end
    stopped = SKIMMED
    return { text = data, first = first }
  end
  local line_count = skip_lines(count)
  if not line_count then return nil end
  return { text = sub(data, first, at - 1), first = 1, count = count, line_count = line_count, is_cut = stopped }
end

function read.ad()
  local ad = read.bare()
  if not ad or stopped then return ad end
  ad.my_type, ad.target_type = read.str(), read.str()
  return ad.my_type and ad.target_type and ad
end

local function read_value(field, kind, fields)
  if kind == "claim" then return read_value(field, "secret", {}) and read_value(field, "ad", fields) end
  local start, spans = at, input.spans
  local value = read[kind]()
  if value == nil then return false end
  fields[field.name] = value
  if spans then
    spans[#spans + 1] = { field = field, kind = kind, value = value, offset = start - 1, size = at - start }
  end
  return true
end

local function read_field(field, fields)
  local count, kind = field.count, field.kind
  if kind == "encrypt" then
    if at_ciphertext() and not layout.starts_with_integer(input.data, at) then stopped = SEALED end
  elseif not count then
    return read_value(field, kind, fields)
  elseif count == "?" then
    return at > size or read_value(field, kind, fields)
  else
    while at <= size and not stopped and (not field.tag or integer_at(input.data, at) == field.tag) do
      if field.tag then at = at + 8 end
      if not read_value(field, kind, fields) then return false end
    end
  end
  return true
end

local read_shape

local function read_first_of(alternatives, fields)
  local spans = input.spans
  local start, span_count, command, call = at, spans and #spans, fields.command, fields.call
  for index = 1, #alternatives do
    local found = read_shape(alternatives[index], fields)
    if found then return found end
    for name in pairs(fields) do fields[name] = nil end
    while spans and #spans > span_count do spans[#spans] = nil end
    at, fields.command, fields.call = start, command, call
  end
  return nil
end

-- What is encrypted may hold the attribute, so an ad with such a part needs no confirming.
local function confirms(shape, ad)
  if shape.values then return shape.values[classad.integer(ad, shape.attribute)] end
  return classad.expression(ad, shape.attribute) or (keyed and find(input.data, MARKER .. "\0", 1, true))
end

function read_shape(shape, fields)
  local declaration = shape.fields
  if declaration then
    for index = 1, #declaration do
      local fits = read_field(declaration[index], fields)
      if stopped then return shape end
      if not fits then return nil end
    end
    return at == size + 1 and shape or nil
  elseif shape.selector then
    local selected = read_value(shape.selector, "int", fields) and shape.table[fields[shape.selector.name]]
    return selected and read_shape(selected, fields) or nil
  elseif shape.alternatives then
    return read_first_of(shape.alternatives, fields)
  elseif shape.guess then
    local found = read_shape(shape.guess, fields)
    if found and confirms(shape, fields.ad) then return found end
    stopped = nil
  elseif shape.success then
    local failed = sub(input.data, at, at + 3) == "\255\255\255\255"
    return read_shape(failed and shape.failure or shape.success, fields)
  end
  return nil
end

-- Returns the message's layout or nil, its fields, and the offset of its sealed end if it has one.
-- With a list for `spans` it reads all, and adds each value's place to the list.
function layout.read(shape, message, has_key, spans)
  begin(message, has_key, spans)
  local fields = {}
  local found = read_shape(shape, fields)
  return found, fields, stopped == SEALED and at - 1 or nil
end

-- Reads the start of a message, to its last ad's end. Returns the fields and their size.
function layout.read_start(shape, message)
  begin(message, false, {})
  local fields = {}
  for _, field in ipairs(shape.fields) do
    if not read_field(field, fields) then return nil end
  end
  return fields, at - 1
end

-- What a sealed message must be, going by its place in the conversation.
function layout.only(shape)
  if shape.alternatives and shape ~= declared.TELLTALE and shape ~= declared.LOOPBACK_TELLTALE then
    return layout.only(shape.alternatives[1])
  end
  return shape.success or (shape.fields and shape)
end

return layout
end)()

modules.boundary = (function()
-- Tells CEDAR from other bytes, and finds a packet boundary in mid-stream, as wire/boundary.py does.

local declared = require("declared")
local layout = require("layout")

local byte, find, sub = string.byte, string.find, string.sub

local boundary = {}

local HEADER = declared.HEADER
local FULL_PACKET = 4000 -- only a packet that fills the 4 KiB send buffer is followed by more of its message
local MAX_CANDIDATES = 32
local FULL_HEADER = "\0\0\0[\15-\255]"
local GREETINGS = { [declared.SHARED_PORT_CONNECT] = true, [declared.DC_AUTHENTICATE] = true }
local NO, MAYBE, YES = 0, 1, 2

-- The payload length in the header at `at`, or 0 if no sender would write that header.
local function plausible_length(data, at)
  local flag, a, b, c, d = byte(data, at, at + 4)
  if not d then return 0 end
  local length = ((a * 256 + b) * 256 + c) * 256 + d
  return flag <= 1 and length <= declared.MAX_PACKET and (flag == 1 or length >= FULL_PACKET) and length or 0
end

-- Whether there is a header and a command number: any at a connection's start, and otherwise a greeting.
function boundary.opens_with_command(data, at, first_bytes)
  local number = plausible_length(data, at) >= 8 and layout.integer_at(data, at + HEADER)
  return number and (GREETINGS[number] or (first_bytes and number >= 0 and number < 2 ^ 24)) or false
end

-- Whether a segment's first bytes can only be CEDAR: a greeting, or a command or call that fits its layout.
function boundary.is_telltale(head)
  if boundary.opens_with_command(head, 1, false) then return true end
  local length = plausible_length(head, 1)
  if length < 8 then return false end
  local message = sub(head, HEADER + 1, HEADER + length)
  if not find(message, "[\1-\255]") then return false end
  return (layout.read(declared.COMMAND, message) or layout.read(declared.TELLTALE, message)) ~= nil
end

-- Whether a message shows what ciphertext does not: a small integer, or nothing but text.
function boundary.looks_plain(data)
  if sub(data, 1, 3) == "\0\0\0" or layout.starts_with_integer(data, 1) then return true end
  if find(sub(data, 1, 4096), "\0\0\0\0\0", 1, true) then return true end
  if (byte(data, -1) ~= 0 and #data <= 64) or find(data, "[\1-\8\11\12\14-\31\127]") then return false end
  return not find(data:gsub("[\194-\244][\128-\191][\128-\191]?[\128-\191]?", ""), "[\128-\255]")
end

local function chains(buffer, at, header_size, needed)
  local size, packets = #buffer, 0
  while at + HEADER <= size and packets <= needed do
    local length = plausible_length(buffer, at + 1)
    if length == 0 then return NO end
    at, packets = at + header_size + length, packets + 1
  end
  -- Either the packets end just where the segment does, or one more header than needed has followed.
  return (packets > needed or (at == size and packets == needed)) and YES or MAYBE
end

local Search = {}
Search.__index = Search

-- Collects segments until headers chain from some offset. `at_boundary` says that only their size is in question.
function boundary.search(header_sizes, at_boundary)
  local search = { header_sizes = header_sizes, at_boundary = at_boundary, skipped = 0, buffer = "", candidates = {} }
  return setmetatable(search, Search)
end

function Search:propose(segment)
  local start, candidates = #self.buffer, self.candidates
  -- A sender that keeps up starts a segment with each packet, so those offsets need the least proof.
  candidates[#candidates + 1] = { offset = start, needed = 1 }
  local at = find(segment, FULL_HEADER, 2)
  while at and #candidates < MAX_CANDIDATES do
    candidates[#candidates + 1] = { offset = start + at - 1, needed = 2 }
    at = find(segment, FULL_HEADER, at + 4)
  end
  self.buffer = self.buffer .. segment
end

-- Returns the bytes from the boundary on, and the size of a header, once they are found.
function Search:add(segment)
  self:propose(segment)
  local alive = {}
  for _, candidate in ipairs(self.candidates) do
    local possible = false
    for _, size in ipairs(self.header_sizes) do
      local verdict = chains(self.buffer, candidate.offset, size, candidate.needed)
      if verdict == YES then return sub(self.buffer, candidate.offset + 1), size end
      possible = possible or verdict == MAYBE
    end
    if possible and #alive < MAX_CANDIDATES then alive[#alive + 1] = candidate end
  end
  local dropped = alive[1] and alive[1].offset or #self.buffer
  if dropped > 0 then self.buffer = sub(self.buffer, dropped + 1) end
  for _, candidate in ipairs(alive) do candidate.offset = candidate.offset - dropped end
  self.skipped, self.candidates = self.skipped + dropped, alive
  return nil
end

return boundary
end)()

modules.archive = (function()
-- Keeps the records of past frames in ByteArrays, which lie outside Lua's heap, so that the heap stays small enough
-- for the processor's cache (see heap.lua).
--
-- A page of frames has two: its packed lists of records, and the bytes of its reassembled messages.

local floor, pack, unpack = math.floor, Struct.pack, Struct.unpack

local Archive = { PAGE = 256 }
Archive.__index = Archive

local PLACES = string.rep("H", Archive.PAGE) -- for each frame, the first in the page with the same list, or 0
local LIST = "I4I4" -- how many records follow, and the findings
local RECORD = "I4c0 I4c0 I4I4I4I4I4I4I4I4 ddddddddddddd" -- texts, shared values and numbers
local ABSENT = 0.5 -- in place of a number, since the real ones are whole

-- A value that many records share, such as a layout, stays in the heap and is packed as its index in `shared`.
function Archive.new()
  local shared = {}
  local indexes = setmetatable({ [false] = 0 }, { __index = function(known, value)
    shared[#shared + 1] = value
    known[value] = #shared
    return #shared
  end })
  return setmetatable({ lists = {}, messages = {}, shared = shared, indexes = indexes }, Archive)
end

local function pack_record(record, indexes, messages)
  local session, data, data_at = record.session or "", record.data, ABSENT
  if data then
    data_at = messages:len()
    messages:append(ByteArray.new(data, true))
  end
  return pack(
    RECORD, #record.info, record.info, #session, session, indexes[record.session ~= nil],
    indexes[record.layout or false], indexes[record.shape or false], indexes[record.file or false],
    indexes[record.keyed or false], indexes[record.sealed or false], indexes[record.announces or false],
    indexes[record.is_fragment or false], record.size or ABSENT, record.side or ABSENT, record.command or ABSENT,
    record.number or ABSENT, record.offset or ABSENT, record.extent or ABSENT, record.header_size or ABSENT,
    record.packets or ABSENT, record.first_frame or ABSENT, record.envelope or ABSENT, record.greeting or ABSENT,
    data_at, data and #data or ABSENT
  )
end

-- Struct gives floats, which from Lua 5.3 print differently from integers.
local function whole(number)
  return number ~= ABSENT and floor(number) or nil
end

local function unpack_record(packed, at, shared, messages)
  local info, session, has_session, layout, shape, file, keyed, sealed, announces, is_fragment, size, side, command,
    number, offset, extent, header_size, packets, first_frame, envelope, greeting, data_at, data_size, after =
    unpack(RECORD, packed, at)
  return {
    info = info, session = shared[has_session] and session, layout = shared[layout], shape = shared[shape],
    file = shared[file], keyed = shared[keyed], sealed = shared[sealed], announces = shared[announces],
    is_fragment = shared[is_fragment], size = whole(size), side = whole(side), command = whole(command),
    number = whole(number), offset = whole(offset), extent = whole(extent), header_size = whole(header_size),
    packets = whole(packets), first_frame = whole(first_frame), envelope = whole(envelope), greeting = whole(greeting),
    data = whole(data_at) and messages:raw(data_at, data_size),
  }, after
end

-- `frames` has the list of records, if any, of each frame from the number `start` on.
function Archive:store(start, frames)
  local parts, messages, places, first_places = { "" }, ByteArray.new(), {}, {}
  for place = 1, self.PAGE do
    local records = frames[place]
    if records and not first_places[records] then
      first_places[records] = place
      parts[#parts + 1] = pack(LIST, #records, self.indexes[records.findings or false])
      for index = 1, #records do parts[#parts + 1] = pack_record(records[index], self.indexes, messages) end
    end
    places[place] = first_places[records] or 0
  end
  parts[1] = pack(PLACES, table.unpack(places))
  self.lists[start], self.messages[start] = ByteArray.new(table.concat(parts), true), messages
end

function Archive:unpack_list(packed, from, messages)
  local count, findings, at = unpack(LIST, packed, from)
  local records = { findings = self.shared[findings] }
  for index = 1, count do records[index], at = unpack_record(packed, at, self.shared, messages) end
  return records, at
end

function Archive:load(start)
  if not self.lists[start] then return {} end
  local packed, frames = self.lists[start]:raw(), {}
  local places = { unpack(PLACES, packed) }
  local at = table.remove(places)
  for place = 1, self.PAGE do
    if places[place] == place then
      frames[place], at = self:unpack_list(packed, at, self.messages[start])
    else
      frames[place] = frames[places[place]] or false
    end
  end
  return frames
end

return Archive
end)()

modules.heap = (function()
-- Has Lua's collector free what frames leave behind while it is still in the processor's cache.
--
-- Wireshark makes a Lua object, with a finalizer, for each item and each call of a dissector. Left alone, the collector
-- falls far behind these, and freeing them then costs more than making them.
--
-- Lua 5.4 can free young objects alone. It rescans each old table that has changed, so large maps are split into
-- buckets. Whatever is assigned to a module's upvalue counts as old at once, so passing values belong in a table.
-- Earlier versions get frequent full rounds, which are quick as long as the heap is small (see archive.lua).

local byte = string.byte

local heap = {}

local CAN_FREE_YOUNG = _VERSION == "Lua 5.4"
local GROWTH = 1.6 -- of the heap between full rounds; the collector would start its own, slower one at 2

local threshold = 0 -- kilobytes

function heap.reset()
  if CAN_FREE_YOUNG then collectgarbage("generational") end
  collectgarbage()
  threshold = 0
end

-- Call between frames.
function heap.tidy()
  if CAN_FREE_YOUNG or collectgarbage("count") < threshold then return end
  collectgarbage()
  threshold = GROWTH * collectgarbage("count")
end

-- A map from strings that vary in their last four bytes.
function heap.bucketed_map()
  local buckets, map = {}, {}
  function map.get(key)
    local a, b, c, d = byte(key, -4, -1)
    local bucket = buckets[d and a + b + c + d or 0]
    return bucket and bucket[key]
  end
  function map.set(key, value)
    local a, b, c, d = byte(key, -4, -1)
    local index = d and a + b + c + d or 0
    buckets[index] = buckets[index] or {}
    buckets[index][key] = value
  end
  return map
end

return heap
end)()

modules.capture = (function()
-- What is known of the capture file. The first pass writes it; every pass draws from it, so they all show the same.

local Archive = require("archive")
local heap = require("heap")

local capture = {}

local PAGE = Archive.PAGE

local archive, frame
local written, read = {}, {} -- the pages in use: each has its `start`, and the `frames` from that number on

function capture.reset()
  archive, written.start, read.start = Archive.new(), nil, nil
  capture.sessions = heap.bucketed_map() -- by id
  capture.senders = heap.bucketed_map() -- the directions of TCP connections, by addresses and ports
  capture.closed = heap.bucketed_map() -- those that are over: the SYN's sequence number, or true if it was missed
  capture.datagrams = {} -- what each UDP sender has under way
  capture.advertisers = {} -- by collector, command and name
end

function capture.begin_frame(number, pinfo)
  capture.frame, capture.pinfo, frame = number, pinfo, nil
end

function capture.time()
  return capture.pinfo.abs_ts
end

-- Keeps and returns the frame's list of records, if it has one. Under a read filter, a number may come again.
function capture.end_frame(number)
  local place = number % PAGE
  local start = number - place
  if start ~= written.start then
    if written.start then archive:store(written.start, written.frames) end
    written.start, written.frames, read.start = start, archive:load(start), nil
  end
  written.frames[place + 1] = frame or false
  return frame
end

function capture.records_of(number)
  local place = number % PAGE
  local start = number - place
  if start == written.start then return written.frames[place + 1] end
  if start ~= read.start then read.start, read.frames = start, archive:load(start) end
  return read.frames[place + 1]
end

-- A record is a message that ends in this frame, or a fragment. archive.lua must pack each of its members.
function capture.record(record)
  if frame then frame[#frame + 1] = record else frame = { record } end
end

function capture.raise(name, detail)
  frame = frame or {}
  frame.findings = frame.findings or {}
  table.insert(frame.findings, { name = name, detail = detail })
end

-- For a frame that is only a part of something. Frames may share the list.
function capture.label(records)
  frame = records
end

function capture.is_blank()
  return not frame
end

capture.reset()

return capture
end)()

modules.items = (function()
-- Adds items to a tree. A filter's tree is never seen, and needs only the fields that the filter names. Asking costs
-- far less than adding, so each function asks first, and adds nothing for a field that is not wanted.

local add, range_of, is_wanted = TreeItem.add, Tvb.range, TreeItem.referenced

local items = { is_wanted = is_wanted }

-- A field that has bytes of its own. Without a value, Wireshark reads it from them.
function items.place(parent, field, tvb, offset, size, ...)
  return is_wanted(parent, field) and add(parent, field, range_of(tvb, offset, size), ...) or nil
end

-- A field that is inferred, if it has a value. `convert` makes that fit for the field.
function items.infer(parent, field, value, convert)
  if value and is_wanted(parent, field) then add(parent, field, convert and convert(value) or value):set_generated() end
end

return items
end)()

modules.fields = (function()
-- The protocol, with its filter fields and expert items.

local declared = require("declared")

local proto = Proto("cedar", "HTCondor CEDAR")

local function names_of(numbered)
  local names = {}
  for number, entry in pairs(numbered) do names[number] = entry.name end
  return names
end

local fields = {
  type = ProtoField.string("cedar.type", "Message"),
  info = ProtoField.string("cedar.info", "Summary"),
  command = ProtoField.int32("cedar.command", "Command", base.DEC, names_of(declared.commands)),
  call = ProtoField.string("cedar.call", "Call"),
  sid = ProtoField.string("cedar.sid", "Session"),
  sender = ProtoField.string("cedar.sender", "Sent by"),
  last = ProtoField.bool("cedar.last", "Ends the message"),
  length = ProtoField.uint32("cedar.length", "Length"),
  mac = ProtoField.bytes("cedar.mac", "MAC"),
  packets = ProtoField.uint32("cedar.packets", "Packets"),
  first_frame = ProtoField.framenum("cedar.first_frame", "Begun in frame"),
  sealed = ProtoField.none("cedar.sealed", "Sealed"),
  fragment = ProtoField.uint16("cedar.fragment", "Fragment"),
  datagram = ProtoField.uint16("cedar.datagram", "UDP message"),
  envelope = ProtoField.none("cedar.envelope", "Security header"),
  greeting = ProtoField.none("cedar.greeting", "DC_AUTHENTICATE"),
  ad = ProtoField.none("cedar.ad", "ClassAd"),
  ad_name = ProtoField.string("cedar.ad.name", "Name"),
  ad_type = ProtoField.string("cedar.ad.type", "Type"),
  ad_attr = ProtoField.string("cedar.ad.attr", "Attribute"),
  file_name = ProtoField.string("cedar.file.name", "File"),
  file_size = ProtoField.uint64("cedar.file.size", "File size"),
}

-- One field for each name in the layouts.
local values = {}
for name, kind in pairs(declared.value_types) do
  values[name] = { field = ProtoField[kind]("cedar.value." .. name, name), is_text = kind == "string" }
end

local SEVERITIES = { error = expert.severity.ERROR, warning = expert.severity.WARN, note = expert.severity.NOTE }
local experts = {
  undecoded = ProtoExpert.new(
    "cedar.undecoded", "The message is incomplete or fits no known layout", expert.group.UNDECODED, SEVERITIES.note
  ),
  ["cut-short"] = ProtoExpert.new(
    "cedar.cut_short", "The conversation ended while a message was due", expert.group.SEQUENCE, SEVERITIES.note
  ),
}
for name, finding in pairs(declared.findings) do
  local filter = "cedar.finding." .. name:gsub("-", "_")
  experts[name] = ProtoExpert.new(filter, finding.rule, expert.group.SEQUENCE, SEVERITIES[finding.severity])
end

local function listed(items)
  local list = {}
  for _, item in pairs(items) do list[#list + 1] = item end
  return list
end

local all = listed(fields)
for _, value in pairs(values) do all[#all + 1] = value.field end
proto.fields, proto.experts = all, listed(experts)

return { proto = proto, fields = fields, values = values, experts = experts }
end)()

modules.remembering = (function()
-- Most text recurs from message to message, and masking it costs more than drawing it.

local MAX_REMEMBERED = 4096

-- Returns a function like `convert`, which takes one value and never gives nil, that remembers its recent results.
-- Also returns the table of results, for a loop in which a call would cost too much.
return function(convert)
  local known, count = {}, 0
  return function(value)
    local converted = known[value]
    if converted == nil then
      if count >= MAX_REMEMBERED then
        for old in pairs(known) do known[old] = nil end
        count = 0
      end
      converted = convert(value)
      known[value], count = converted, count + 1
    end
    return converted
  end, known
end
end)()

modules.secrets = (function()
-- Masks secrets as wire/secrets.py, wire/secret_names.py and protocol/masking.py do, and explain. A test holds the two
-- languages to the same results.

local declared = require("declared")
local remembering = require("remembering")

local find, gsub, lower, match, sub = string.find, string.gsub, string.lower, string.match, string.sub
local concat = table.concat

local secrets = {}

local HIDDEN, KEY_DIGITS, MIN_BEARER = declared.HIDDEN, 32, 16
local TRIVIAL_WORDS = { ['""'] = true, ["true"] = true, ["false"] = true, undefined = true }
local ARGUMENTS, AFTER_ARGUMENTS = " with arguments ", ": (errno="

local function has(text, part)
  return find(text, part, 1, true)
end

-- Where `part` last starts in `text`.
local function last_of(text, part)
  local at = has(text:reverse(), part:reverse())
  return at and #text - at - #part + 2
end

-- Names.

local function has_any(name, words)
  for word in pairs(words) do
    if find(name, word, 1, true) then return true end
  end
  return false
end

local function ends_with_any(name, endings)
  for ending in pairs(endings) do
    if sub(name, -#ending) == ending then return true end
  end
  return false
end

local function without_number(name)
  return match(name, "^.*%D") or ""
end

local is_private = remembering(function(name)
  local lowered = gsub(lower(name), "%-", "_")
  if has_any(lowered, declared.SECRET_PREFIXES) then return true end
  local joined = without_number((gsub(lowered, "_", "")))
  local found = has_any(joined, declared.SECRET_WORDS)
  for part in lowered:gmatch("[^_]+") do
    found = found or ends_with_any(without_number(part), declared.SECRET_ENDINGS)
  end
  return found and not ends_with_any(joined, declared.READABLE_ENDINGS)
end)

local function is_trivial(value)
  return find(value, "^%-?%d%d?%d?$") or find(value, "^%-?%d+%.%d+$") or find(value, "^{ *}$")
    or (#value < 10 and TRIVIAL_WORDS[lower(value)])
end

-- Keeps only the public part of each claim id in a value that is secret as a whole.
local function mask_secret(value)
  if value == "" then return value end
  local sessions = {}
  for first, after in value:gmatch("()<[^<>]*>()#") do
    local start, stop = sub(value, math.max(first - 6, 1), first - 1) == "admin_" and first - 6 or first, after
    while find(value, "^#%d+#", stop) do
      stop = match(value, "^#%d+()", stop)
    end
    sessions[#sessions + 1] = sub(value, start, stop) .. "..."
  end
  return sessions[1] and concat(sessions, " ") or HIDDEN
end

-- Free text.

local function mask_key(digits)
  return #digits >= KEY_DIGITS and "#..."
end

local function mask_keys(value)
  if has(value, "#") then value = gsub(gsub(value, "#%[[^%]#]*%](%x+)", mask_key), "#(%x+)", mask_key) end
  if has(value, "eyJ") then value = gsub(value, "%f[%w_-](eyJ[%w_-]+%.[%w_-]+)%.[%w_-]+", "%1....") end
  return value
end

-- Where the first user starts that has a colon after it, and no port.
local function start_of_login(text)
  for start, after in text:gmatch("()[%w_.%%+@-]+()") do
    if sub(text, after, after) == ":" and not find(text, "^%d+[/?,>]", after + 1) then return start end
  end
  return nil
end

local function mask_login(part, has_scheme)
  local stop = has_scheme and last_of(match(part, "^[^/]*"), "@")
  local start = stop and 1
  local last = last_of(sub(part, 1, (has(part, "@sha256:") or 0) - 1), "@")
  local login = last and start_of_login(sub(part, 1, last - 1))
  if login and not has(sub(part, 1, login - 1), "<") then start, stop = start or login, math.max(last, stop or 0) end
  if not start then return part end
  return sub(part, 1, start - 1) .. (has(sub(part, 1, stop), "?") and "...?..." or "..." .. sub(part, stop))
end

local function mask_logins(word)
  local parts, from = {}, 1
  repeat
    local scheme = find(word, "://", from, true)
    parts[#parts + 1] = mask_login(sub(word, from, (scheme or 0) - 1), from > 1)
    from = scheme and scheme + 3
  until not from
  return concat(parts, "://")
end

local function mask_query(url)
  return (gsub(url, "%?.+", "?..."))
end

local function mask_urls(value)
  if has(value, "@") and has(value, ":") then value = gsub(value, '[^%s"]+', mask_logins) end
  if has(value, "://") then value = gsub(value, '://[^%s"]*', mask_query) end
  return value
end

local function count(text, class)
  return select(2, gsub(text, class, ""))
end

-- Reads on from a first line of base64 that ends before `at`. Returns where the run ends, and its size if it is a blob.
local function read_blob(text, line, at)
  local size = #line
  while true do
    local more, after = match(text, "^\r?\n([%w+/]+)()", at)
    if not more then more, after = match(text, "^\\n([%w+/]+)()", at) end
    if not more then break end
    size, at = size + #more, after
  end
  local padding = #match(text, "^=*", at)
  at = at + padding
  local runs_on = find(text, "^%.?[%w_-]", at)
  if runs_on and padding == 0 then return at end
  local is_mixed = (4 * count(line, "%u") >= #line and 8 * count(line, "%l") >= #line)
    or (#line >= declared.SURE_BLOB and find(line, "%L"))
  local is_padded = (padding == 1 or padding == 2) and (size + padding) % 4 == 0 and not runs_on
  return at, (is_padded or (is_mixed and 12 * count(line, "/") < #line)) and math.floor(size * 3 / 4) or nil
end

local function mask_blobs(text)
  local parts, copied, at = {}, 1, 1
  while true do
    local start, stop = find(text, "[%w+/]+", at)
    if not start then return concat(parts) .. sub(text, copied) end
    at = stop + 1
    if at - start >= declared.MIN_BLOB and (start == 1 or not find(text, "^[_.-]", start - 1)) then
      local size
      at, size = read_blob(text, sub(text, start, stop), at)
      if size then
        parts[#parts + 1], copied = string.format("%s(%d bytes in base64)", sub(text, copied, start - 1), size), at
      end
    end
  end
end

local function mask_bearer(token)
  return #token >= MIN_BEARER and sub(token, 1, 3) ~= "eyJ" and "Bearer " .. HIDDEN
end

-- Where the value starts, if the name that ends before `at` is given one.
local function start_of_setting(text, name, at)
  return match(text, "^[\"']? *=[?!]= *()", at) or match(text, "^[\"']? *[=!]?= *()", at)
    or match(text, "^[\"'] *: *()", at)
    or (find(name, "^%-%-.") and not find(text, "^ +%-", at) and match(text, "^ +()", at))
end

local function mask_settings(text)
  local parts, copied, at = {}, 1, 1
  while true do
    local name, after = match(text, "([%w_-]+)()", at)
    if not name then return concat(parts) .. sub(text, copied) end
    local start = start_of_setting(text, name, after)
    at = start or after
    if start and is_private(name) then
      local quote = match(text, "^[\"']", start)
      start = quote and start + 1 or start
      local value = match(text, quote and "^[^" .. quote .. "]*" or "^%S*", start)
      at = start + #value
      if not is_trivial(value) then
        parts[#parts + 1], copied = sub(text, copied, start - 1) .. mask_secret(value), at
      end
    end
  end
end

local function mask_text(value)
  value = mask_urls(mask_keys(value))
  if #value >= declared.MIN_BLOB then value = mask_blobs(value) end
  local _, stop = has(value, ARGUMENTS)
  if stop then
    local arguments = sub(value, stop + 1)
    value = sub(value, 1, stop) .. HIDDEN .. sub(arguments, last_of(arguments, AFTER_ARGUMENTS) or #arguments + 1)
  end
  if has(value, "Authorization: ") then value = gsub(value, "(Authorization: )[^\"'\n]+", "%1" .. HIDDEN) end
  if has(value, "Bearer ") then value = gsub(value, "Bearer ([%w_.~+/=-]+)", mask_bearer) end
  return (find(value, "[=:]") or has(value, "--")) and mask_settings(value) or value
end

-- ClassAd expressions.

-- Where the string that opens at `at` ends. One that never closes runs to the end.
local function closing_quote(expression, at)
  repeat
    at = find(expression, '"', at + 1, true)
  until not at or sub(expression, at - 1, at - 1) ~= "\\"
  return at or #expression
end

local function unquoted(literal)
  return (gsub(sub(literal, 2, #literal > 1 and sub(literal, -1) == '"' and -2 or -1), '\\"', '"'))
end

local function mask_string(literal)
  local value = unquoted(literal)
  local masked = mask_text(value)
  return masked == value and literal or '"' .. gsub(masked, '"', '\\"') .. '"'
end

-- The value of a nested ad's attribute, which starts at `start`.
local function nested_value(expression, start)
  local depth, at = 0, start
  while true do
    local place, _, symbol = find(expression, '(["%[%]{}();])', at)
    if not place or (depth == 0 and find(symbol, "[;%]})]")) then
      return match(sub(expression, start, (place or 0) - 1), "^.*[^ ]") or ""
    end
    depth = depth + (find(symbol, "[%[{(]") and 1 or find(symbol, "[%]})]") and -1 or 0)
    at = (symbol == '"' and closing_quote(expression, place) or place) + 1
  end
end

local function mask_clause(parts, strings, names_secret)
  for _, index in ipairs(strings) do
    parts[index] = names_secret and '"' .. mask_secret(sub(parts[index], 2, -2)) .. '"' or mask_string(parts[index])
  end
end

local function mask_expression(expression)
  if not find(expression, '["%[]') then return mask_urls(mask_keys(expression)) end
  local parts, strings, names_secret, at = {}, {}, false, 1
  while true do
    local start = find(expression, '[%w_"&|;]', at)
    if not start then break end
    local name = match(expression, "^[%w_]+", start)
    local token = name or match(expression, "^&&", start) or match(expression, "^||", start)
      or sub(expression, start, start)
    if token == '"' then token = sub(expression, start, closing_quote(expression, start)) end
    parts[#parts + 1] = sub(expression, at, start - 1)
    parts[#parts + 1], at = token, start + #token
    local assignment = name and not find(expression, "^'?%s*=[=?!]", at) and match(expression, "^'?%s*=%s*", at)
    if token == "&&" or token == "||" or token == ";" then
      mask_clause(parts, strings, names_secret)
      strings, names_secret = {}, false
    elseif sub(token, 1, 1) == '"' then
      strings[#strings + 1] = #parts
    elseif assignment and (is_private(name) or declared.SERVER_ATTRIBUTES[lower(name)]) then
      local value = nested_value(expression, at + #assignment)
      parts[#parts + 1], at = assignment .. secrets.mask_attribute(name, value), at + #assignment + #value
    elseif name and not assignment and is_private(name) then
      names_secret = true
    end
  end
  mask_clause(parts, strings, names_secret)
  return mask_keys(concat(parts) .. sub(expression, at))
end

local function mask_server(expression)
  local value = match(expression, '^"(.*)"$') or expression
  local at = last_of(value, "@")
  local server = sub(value, (at or 0) + 1)
  local host = gsub(server, ":%d+$", "")
  local is_plain = find(host, "^[%w_.-]*$") or find(host, "^%[[%x:.]*%]$")
  return '"' .. (at and "...@" or "") .. (is_plain and server or HIDDEN) .. '"'
end

function secrets.mask_attribute(name, expression, private)
  if is_trivial(expression) then return expression end
  if private or is_private(name) then return '"' .. mask_secret(expression) .. '"' end
  return declared.SERVER_ATTRIBUTES[lower(name)] and mask_server(expression) or mask_expression(expression)
end

-- A message's string fields.

local function attribute_of(field, fields)
  return field.name == "value" and fields.name or ""
end

function secrets.is_secret_field(field, value, fields)
  return field.kind ~= "str" or (field.name == "value" and not is_trivial(value) and is_private(fields.name or ""))
end

function secrets.mask_field(field, value, fields)
  if secrets.is_secret_field(field, value, fields) then return mask_secret(value) end
  if not declared.EXPRESSION_FIELDS[field.name] then return mask_text(value) end
  return secrets.mask_attribute(attribute_of(field, fields), value)
end

secrets.mask_text = mask_text

return secrets
end)()

modules.text = (function()
-- Text from the wire, made fit to show: secrets masked, and control characters escaped.

local remembering = require("remembering")
local secrets = require("secrets")

local find, gsub = string.find, string.gsub

local text = {}

local PRINTABLE_UTF8 = {
  "^\194[\160-\191]$", "^[\195-\223].$", "^\224[\160-\191].$", "^[\225-\236\238\239]..$", "^\237[\128-\159].$",
  "^\240[\144-\191]..$", "^[\241-\243]...$", "^\244[\128-\143]..$",
}

local function escape_byte(character)
  return string.format("\\x%02x", character:byte())
end

local function escape_sequence(sequence)
  for _, pattern in ipairs(PRINTABLE_UTF8) do
    if find(sequence, pattern) then return sequence end
  end
  return (gsub(sequence, ".", escape_byte))
end

function text.printable(value)
  if find(value, "^[ -~]*$") then return value end
  return (gsub(value, "[^ -~][\128-\191]*", escape_sequence))
end

-- 4296162111 as 4,296,162,111.
function text.grouped(number)
  local digits, commas = string.format("%.0f", number), 1
  while commas > 0 and #digits > 3 do
    digits, commas = gsub(digits, "^(-?%d+)(%d%d%d)", "%1,%2")
  end
  return digits
end

function text.bytes(count)
  return count == 1 and "1 byte" or text.grouped(count) .. " bytes"
end

text.safe = remembering(function(value)
  return text.printable(secrets.mask_text(value))
end)

return text
end)()

modules.contents = (function()
-- Draws the values and ads of a readable message.

local classad = require("classad")
local declared = require("declared")
local items = require("items")
local layout = require("layout")
local registry = require("fields")
local remembering = require("remembering")
local secrets = require("secrets")
local text = require("text")

local match = string.match
local add, range_of, is_wanted = TreeItem.add, Tvb.range, items.is_wanted

local contents = {}

local F, proto = registry.fields, registry.proto
local SECRET_MARKER = declared.SECRET_MARKER
local BYTES = { blob = true, rest = true }
local TRAILER = { "MyType", "TargetType" }
local UNTYPED = { [""] = true, ["(unknown type)"] = true }

-- A canvas says where a message lies and how much of it to draw; see contents.draw.

local function place(canvas, parent, field, offset, size, ...)
  return items.place(parent, field, canvas.tvb, canvas.offset + offset, size, ...)
end

-- Line breaks are common in values, and stay in the field so that filters match.
local function shown_line(line, mask, private)
  local name, expression = match(line, "^%s*([^=%s]*)%s*=?%s*(.*)")
  if mask then expression = mask(name, expression, private) end
  return ((name .. " = " .. expression):gsub("[^\n\t]+", text.printable))
end

local masked_line, masked_lines = remembering(function(line) return shown_line(line, secrets.mask_attribute) end)
local masked_private_line = remembering(function(line) return shown_line(line, secrets.mask_attribute, true) end)

local function draw_attribute(canvas, item, offset, size, line, private)
  local shown = canvas.show_secrets and shown_line(line) or private and masked_private_line(line) or masked_line(line)
  local attribute = add(item, F.ad_attr, range_of(canvas.tvb, canvas.offset + offset, size), shown)
  if canvas.is_visible then attribute:set_text(text.printable(shown)) end
end

-- A filter needs each attribute's text and not its place, which would cost as much again to add.
local function list_attributes(item, lines)
  local field, private = F.ad_attr, false
  for index = 1, #lines do
    local line = lines[index]
    local shown = not private and masked_lines[line]
    if shown then
      add(item, field, shown)
    elseif line == SECRET_MARKER then
      private = true
    else
      add(item, field, private and masked_private_line(line) or masked_line(line))
      private = false
    end
  end
end

local function draw_attributes(canvas, item, ad, offset)
  local lines, private = classad.lines(ad), false
  if not canvas.is_visible and not canvas.show_secrets then return list_attributes(item, lines) end
  for _, line in ipairs(lines) do
    local is_marker = line == SECRET_MARKER
    if not is_marker then draw_attribute(canvas, item, offset, #line + 1, line, private) end
    offset, private = offset + #line + 1, is_marker
  end
end

-- Senders before 8.7.3 give an ad's types after its attributes.
local function draw_trailer(canvas, item, ad, span)
  local start = 8 + #ad.text
  for index, value in ipairs({ ad.my_type, ad.target_type }) do
    if not UNTYPED[value] and not classad.expression(ad, TRAILER[index]) then
      draw_attribute(canvas, item, span.offset + start, span.size - start, TRAILER[index] .. ' = "' .. value .. '"')
    end
  end
end

local function type_of(ad)
  return classad.string(ad, "MyType") or (not UNTYPED[ad.my_type] and ad.my_type)
end

local function name_of(ad)
  return classad.string(ad, "Name")
end

-- Returns the words that it adds to the ad's label.
local function draw_identity(canvas, item, span, field, look_up)
  local value = is_wanted(item, field) and look_up(span.value)
  if not value then return "" end
  place(canvas, item, field, span.offset, span.size, text.safe(value)):set_generated()
  return " " .. text.safe(value)
end

local function draw_ad(canvas, span)
  local ad, item = span.value, place(canvas, canvas.tree, F.ad, span.offset, span.size) or canvas.tree
  local identity = draw_identity(canvas, item, span, F.ad_type, type_of)
    .. draw_identity(canvas, item, span, F.ad_name, name_of)
  if canvas.is_visible then
    local role = span.field.name ~= "ad" and " (" .. span.field.name .. ")" or ""
    local count = ad.count .. (ad.count == 1 and " attribute" or " attributes")
    item:set_text("ClassAd" .. role .. ":" .. identity .. (identity ~= "" and ", " or " ") .. count)
  end
  if is_wanted(item, F.ad_attr) then
    draw_attributes(canvas, item, ad, span.offset + 8)
    if ad.my_type then draw_trailer(canvas, item, ad, span) end
  end
  return item
end

local function shown_value(canvas, span, fields)
  local value = span.value
  if BYTES[span.kind] then return text.bytes(value) end
  if type(value) == "number" then return string.format("%.14g", value) end
  if canvas.show_secrets then return text.printable(value) end
  return text.printable(secrets.mask_field(span.field, value, fields))
end

local function draw_value(canvas, span, fields, found)
  local tree, offset, size, declaration = canvas.tree, span.offset, span.size, registry.values[span.field.name]
  local field = span.field.name == "call" and F.call or declaration.field
  if not is_wanted(tree, field) then return end
  if span.field.name == "call" then
    place(canvas, tree, field, offset, size, found.name):append_text(" (" .. span.value .. ")")
  elseif declaration.is_text then
    place(canvas, tree, field, offset, size, shown_value(canvas, span, fields))
  elseif span.kind == "real" then
    place(canvas, tree, field, offset, size, span.value)
  else
    place(canvas, tree, field, offset, size)
  end
end

-- Reading a message to its end visits every attribute, so it is done only for a tree or a filter that would show it.
function contents.are_wanted(tree, found, keyed)
  for _, field in ipairs(found.fields) do
    local declaration = registry.values[field.name]
    if declaration and is_wanted(tree, declaration.field) then return true end
  end
  return is_wanted(tree, F.ad) or is_wanted(tree, F.ad_name) or is_wanted(tree, F.ad_type) or is_wanted(tree, F.ad_attr)
    or is_wanted(tree, F.call) or (keyed and is_wanted(tree, F.sealed))
end

-- `data` lies in `tvb` at `offset`. Returns false, and draws nothing, if it fits no layout: it may be secret.
function contents.draw(tree, tvb, offset, data, shape, keyed)
  local spans, size = {}, #data
  local found, fields, sealed = layout.read(shape, data, keyed, spans)
  if not found then return false end
  local canvas = {
    tvb = tvb, offset = offset, tree = tree, show_secrets = proto.prefs.show_secrets, is_visible = tree.visible,
  }
  local holder = tree -- of the sealed end, which may begin inside an ad
  for _, span in ipairs(spans) do
    if type(span.value) == "table" then
      local item = draw_ad(canvas, span)
      if span.value.is_cut then holder = item end
    elseif span.size > 0 and span.field.name ~= "command" then
      draw_value(canvas, span, fields, found)
    end
  end
  local rest = sealed and place(canvas, holder, F.sealed, sealed, size - sealed)
  if rest then rest:append_text(": " .. text.bytes(size - sealed)) end
  return true
end

return contents
end)()

modules.summary = (function()
-- The Info column. It never shows a secret, whatever the preferences say.

local classad = require("classad")
local declared = require("declared")
local remembering = require("remembering")
local secrets = require("secrets")
local text = require("text")

local summary = {}

local L = declared.layouts
local MAX_VALUES, MAX_WIDTH = 4, 60
local NOTABLE_ATTRIBUTES = { "ReturnCode", "Result", "HoldReason", "Authentication", "Encryption" }
local STRINGS = { str = true, hidden = true, secret = true }
local NUMBERS = { int = true, byte = true, real = true }

function summary.command_name(number)
  local command = declared.commands[number]
  return command and command.name or string.format("COMMAND_%.0f", number)
end

local function clipped(value)
  return text.printable(#value > MAX_WIDTH and value:sub(1, MAX_WIDTH) .. "..." or value)
end

local short = remembering(function(value)
  return clipped(secrets.mask_text(value))
end)

-- A job's id, or nothing.
local function job_of(ad)
  local cluster = classad.integer(ad, "ClusterId")
  local proc = cluster and classad.integer(ad, "ProcId")
  return proc and string.format(" job %.0f.%.0f", cluster, proc)
end

local function describe_ad(ad)
  local name = classad.string(ad, "Name")
  local words = job_of(ad) or (name and " " .. short(name))
  if words then return words end
  words = ""
  for _, attribute in ipairs(NOTABLE_ATTRIBUTES) do
    local expression = classad.expression(ad, attribute)
    if expression then words = words .. " " .. attribute .. "=" .. short(classad.unquoted(expression) or expression) end
  end
  return words
end

local function describe_fields(declaration, fields)
  local words = ""
  for index = 1, math.min(#declaration, MAX_VALUES) do
    local field = declaration[index]
    local value = fields[field.name]
    if type(value) == "table" then
      return words .. describe_ad(value)
    elseif value and NUMBERS[field.kind] and field.count ~= "*" then
      words = string.format("%s %s=%.14g", words, field.name, value)
    elseif value and STRINGS[field.kind] and value ~= "" and not secrets.is_secret_field(field, value, fields) then
      words = words .. " " .. field.name .. "=" .. clipped(secrets.mask_field(field, value, fields))
    end
  end
  return words
end

local function describe_sealed(message, connection)
  local command = connection.command and summary.command_name(connection.command)
  local name = message.layout ~= L.SEALED and message.layout.name or command or "message"
  if command and name:sub(1, #command) ~= command then name = command .. " " .. name end
  local session = connection.session and ", session " .. short(connection.session) or ""
  return "Sealed " .. name .. ", " .. text.bytes(message.size) .. session
end

local function describe_offer(methods)
  local names, bit = {}, 2
  while declared.METHODS[bit] do
    if methods % (2 * bit) >= bit then names[#names + 1] = declared.METHODS[bit] end
    bit = 2 * bit
  end
  return names[1] and table.concat(names, ", ") or "none"
end

-- A dialogue that knows better leaves a `note` in the message.
function summary.of_message(message, connection)
  local layout = message.layout
  if message.sealed and not message.data then return describe_sealed(message, connection) end
  if layout == L.UNKNOWN then return "Undecoded message, " .. text.bytes(message.size) end
  local note = layout == L.AUTH_OFFER and describe_offer(message.fields.methods) or message.note
  local words = note and " " .. note or describe_fields(layout.fields, message.fields)
  return layout.name .. words .. (message.sealed and " (rest sealed)" or "")
end

function summary.of_file(file)
  local size = text.bytes(file.size)
  return file.name and short(file.name) .. " " .. size or size
end

-- For a frame in which no message ends.
function summary.of_part(connection, file)
  if file then return "[Data of " .. (file.size and summary.of_file(file) or "a sealed file") .. "]" end
  return "[Part of a message" .. (connection.command and ", " .. summary.command_name(connection.command) or "") .. "]"
end

summary.short = short

return summary
end)()

modules.handshake = (function()
-- The security handshake and the authentication methods, as in protocol/handshake.py and protocol/authentication.py.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local summary = require("summary")

local handshake = {}

local CLIENT, SERVER, L = declared.CLIENT, declared.SERVER, declared.layouts
local MAX_ATTEMPTS = 32
-- Once a method's own messages are over, a lone number from the server means success, and one from the client failure.
local CLIENT_NEXT = { alternatives = { L.AUTH_OFFER, L.AUTH_RECORD, L.AUTH_DATA } }
local SERVER_NEXT = { alternatives = { L.AUTH_DONE, L.AUTH_RECORD, L.AUTH_DATA } }
local RECORD_OR_STATUS = { alternatives = { L.AUTH_RECORD, L.AUTH_STATUS } }

-- Runs one method's own messages, and returns whether both sides were content.
local function run_method(link, method)
  local content = true
  local function status(side, shape, good)
    local matches = link:expect(side, shape).fields.status == good
    content = content and matches
    return matches
  end
  if method == "TOKEN" or method == "PASSWORD" then
    status(CLIENT, method == "TOKEN" and L.AUTH_TOKEN or L.AUTH_PASSWORD, 0)
    status(SERVER, L.AUTH_CHALLENGE, 0)
    status(CLIENT, L.AUTH_RESPONSE, 0)
  elseif method == "FS" or method == "FS_REMOTE" then
    link:expect(SERVER, L.AUTH_PATH)
    status(CLIENT, L.AUTH_NAME, 0)
    status(SERVER, L.AUTH_STATUS, 0)
  elseif method == "CLAIMTOBE" then
    if status(CLIENT, L.AUTH_NAME, 1) then status(SERVER, L.AUTH_STATUS, 1) end
  elseif method == "ANONYMOUS" then
    status(SERVER, L.AUTH_STATUS, 1)
  elseif method == "MUNGE" then
    if status(CLIENT, L.AUTH_MUNGE, 0) then status(SERVER, L.AUTH_STATUS, 0) end
  elseif method == "SSL" or method == "SCITOKENS" then
    status(SERVER, L.AUTH_STATUS, 0)
    status(CLIENT, L.AUTH_STATUS, 0)
  elseif method == "KERBEROS" and status(CLIENT, L.AUTH_STATUS, 4) and status(CLIENT, RECORD_OR_STATUS, 4)
    and status(SERVER, L.AUTH_STATUS, 3) then
    link:expect(SERVER, L.AUTH_RECORD)
    status(CLIENT, L.AUTH_STATUS, 1)
    status(SERVER, L.AUTH_STATUS, 1)
  end
  return content
end

local function verdict(link)
  while true do
    local read = link:either(SERVER, SERVER_NEXT, CLIENT_NEXT, true)
    if read.layout == L.AUTH_DONE or read.layout == L.AUTH_OFFER then return read end
  end
end

-- Follows the client's first offer until a method succeeds or none is left. Returns whether one did, and sent a key.
-- An exchange that a command's handler runs `in_band` has no closing message.
function handshake.authenticate(link, in_band, optional)
  local tried = {}
  while true do
    local choice = link:expect(SERVER, L.AUTH_CHOICE)
    if link:need(choice.fields.method) == 0 then
      choice.note = "none"
      local detail = tried[1] and "tried " .. table.concat(tried, ", ") or "no method is usable by both sides"
      if not optional then capture.raise("auth-failed", detail) end
      return false, false
    end
    choice.note = link:need(#tried < MAX_ATTEMPTS and declared.METHODS[choice.fields.method])
    tried[#tried + 1] = choice.note
    if run_method(link, choice.note) and in_band then return true, false end
    local last = verdict(link)
    if last.layout == L.AUTH_DONE then
      local has_key = (last.fields.has_key or 0) ~= 0
      if has_key then link:expect(SERVER, L.AUTH_KEY) end
      return true, has_key
    end
  end
end

local function cipher_of(ad)
  return (classad.string(ad, "CryptoMethods") or ""):upper():match("^%s*([^,%s]+)")
end

local function apply_policy(session, policy)
  local encryption, integrity = classad.string(policy, "Encryption"), classad.string(policy, "Integrity")
  if encryption then session.encryption = encryption == "YES" end
  if integrity then session.integrity = integrity == "YES" end
end

local function protect(link, session, offer)
  if not session.cipher or classad.expression(offer, declared.EXPORT_MARK) then return end
  for side = CLIENT, SERVER do
    if session.cipher == declared.AES then
      link:channel(side):protect_with_aes() -- whatever the policy says
    else
      link:channel(side):protect_with_older(session, session.integrity)
    end
  end
end

local function is_authorized(link, reply)
  local code = classad.string(reply, "ReturnCode")
  if code == "SID_NOT_FOUND" then
    capture.raise("stale-session", "the server does not know " .. summary.short(link.session or "it"))
  elseif code == "DENIED" then
    capture.raise("permission-denied", "for " .. summary.short(classad.string(reply, "User") or "this client"))
  end
  return not code or code == "" or code == "AUTHORIZED"
end

local function negotiate(link, offer)
  local policy = link:need(link:expect(SERVER, L.POLICY).fields.policy)
  local has_key = classad.expression(policy, "ECDHPublicKey") and classad.expression(offer, "ECDHPublicKey")
  if classad.string(policy, "Authentication") == "YES" then
    link:expect(CLIENT, L.AUTH_OFFER)
    local optional = classad.expression(policy, "AuthRequired") == "false"
    local authenticated, sent_key = handshake.authenticate(link, false, optional)
    if not authenticated and not optional then return false end
    has_key = has_key or sent_key
  end
  local session = { cipher = has_key and cipher_of(policy) or nil, fresh = true }
  apply_policy(session, policy)
  protect(link, session, offer)
  local reply = link:expect(SERVER, L.SESSION).fields.session
  link.session = classad.string(reply, "Sid") or link.session
  if link.session then capture.sessions.set(link.session, session) end
  return is_authorized(link, reply)
end

local function resume(link, offer)
  local authorized = classad.expression(offer, "ResumeResponse") ~= "true"
    or is_authorized(link, link:need(link:expect(SERVER, L.RESUMED).fields.reply))
  local id = link.session or ""
  local session = capture.sessions.get(id) or {}
  capture.sessions.set(id, session)
  -- The client names a cipher even for a session that was made without a key.
  if session.cipher or not session.fresh then session.cipher = cipher_of(offer) or session.cipher end
  apply_policy(session, offer) -- before 8.9.7 the ad repeats it
  protect(link, session, offer)
  return authorized
end

-- Notes what DC_AUTHENTICATE's ad asks for.
function handshake.describe(connection, offer)
  connection.command, connection.session = classad.integer(offer, "Command"), classad.string(offer, "Sid")
end

-- Follows DC_AUTHENTICATE. Returns false if the server is known to have refused.
function handshake.follow(link, greeting)
  local offer = link:need(greeting.fields.policy)
  local resuming = classad.string(offer, "UseSession") == "YES"
  handshake.describe(link, offer)
  greeting.note = (link.command and "for " .. summary.command_name(link.command) .. ", " or "")
    .. (resuming and "resuming a session" or "new session")
  return (resuming and resume or negotiate)(link, offer)
end

return handshake
end)()

modules.message = (function()
-- A message as the dialogues see it, and the smaller record of it that is kept for drawing.

local capture = require("capture")
local declared = require("declared")
local layout = require("layout")
local summary = require("summary")

local message = {}

local L = declared.layouts
local NO_FIELDS = {}

function message.readable(side, shape, data, keyed)
  local found, fields, sealed = layout.read(shape, data, keyed)
  if not found then found, fields = L.UNKNOWN, { command = fields.command } end
  return {
    side = side, size = #data, layout = found, fields = fields, sealed = sealed, data = data, shape = shape,
    keyed = keyed, is_recorded = false,
  }
end

function message.unreadable(side, size, kind)
  return { side = side, size = size, layout = kind, fields = NO_FIELDS }
end

function message.sealed(side, shape, size)
  return { side = side, size = size, layout = layout.only(shape) or L.SEALED, fields = NO_FIELDS, sealed = true }
end

-- Call once the dialogue has seen the message. It lies in this frame's bytes from `offset`, for `extent`.
function message.record(read, connection, offset, extent)
  local record = {
    info = summary.of_message(read, connection), layout = read.layout, size = read.size, side = read.side,
    command = connection.command, session = connection.session, offset = offset, extent = extent,
    shape = read.shape, keyed = read.keyed or nil, sealed = read.sealed and true, file = read.file,
    announces = read.announces, number = read.fields.command,
  }
  capture.record(record)
  read.is_recorded = true
  return record
end

return message
end)()

modules.updates = (function()
-- Watches what daemons tell the collector: updates that are overtaken, and sessions that are disowned.
--
-- A gap in the numbers is not flagged. Only the rest of the capture tells a lost update from a restart, a forwarding
-- collector's filter or a packet that the capture dropped.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local summary = require("summary")

local updates = {}

local RACE = 1 -- seconds; a daemon that is just starting may open two connections at once

-- A lower number with a later time is a dynamic slot's name being used again.
local function is_overtaken(advertiser, sequence, made)
  return sequence < advertiser.highest and (advertiser.last < advertiser.highest or made <= advertiser.made)
end

-- A connection's `route` names the sender and the collector. Only a TCP connection has `peers`.
local function watch_update(read, connection)
  local ad = read.fields.ad
  local name, sequence = classad.expression(ad, "Name"), classad.integer(ad, "UpdateSequenceNumber")
  if not name or not sequence then return end
  local key, now = connection.route .. read.layout.name .. name, capture.time()
  local advertiser, started = capture.advertisers[key], classad.expression(ad, "DaemonStartTime")
  local made = classad.integer(ad, "MyCurrentTime") or 0
  if not advertiser or advertiser.started ~= started then
    advertiser = { started = started, highest = sequence, name = summary.short(classad.unquoted(name) or name) }
    capture.advertisers[key] = advertiser
  elseif not started or not is_overtaken(advertiser, sequence, made) then
    advertiser.highest = sequence
  elseif not connection.peers or now - advertiser.heard >= RACE then
    local detail = "update " .. sequence .. " of " .. advertiser.name .. " came after " .. advertiser.highest
    capture.raise("reordered-update", detail)
  end
  advertiser.last, advertiser.made, advertiser.heard = sequence, made, now
  read.note = advertiser.name .. " seq " .. sequence
end

-- Takes a command's first message, or a later one on a connection kept open to the collector.
function updates.watch(read, connection)
  if read.layout.topic == declared.UPDATE then
    watch_update(read, connection)
  elseif read.layout == declared.layouts.DC_INVALIDATE_KEY then
    local session = read.fields.session
    capture.raise("stale-session", "the sender does not know " .. (session and summary.short(session) or "a session"))
  end
end

return updates
end)()

modules.udp = (function()
-- Commands over UDP, as in protocol/udp.py and wire/datagram.py: fragments, the security header, and one message.

local capture = require("capture")
local declared = require("declared")
local handshake = require("handshake")
local layout = require("layout")
local message = require("message")
local updates = require("updates")

local byte, sub = string.byte, string.sub

local udp = {}

local CLIENT, L = declared.CLIENT, declared.layouts
local FRAGMENT_MAGIC, SECURITY_MAGIC = declared.FRAGMENT_MAGIC, declared.SECURITY_MAGIC
local FRAGMENT_HEADER, SECURITY_HEADER = declared.FRAGMENT_HEADER, declared.SECURITY_HEADER
udp.GREETING = { fields = { declared.COMMAND.selector, L.DC_AUTHENTICATE.fields[1] } }

local function starts_with(data, magic)
  return sub(data, 1, #magic) == magic
end

local function short_at(data, at)
  local high, low = byte(data, at, at + 1)
  return high * 256 + low
end

local function is_fragment(data)
  return #data >= FRAGMENT_HEADER and starts_with(data, FRAGMENT_MAGIC)
end

local function is_secured(data)
  return #data >= SECURITY_HEADER and starts_with(data, SECURITY_MAGIC)
end

function udp.is_cedar(data)
  if is_fragment(data) or is_secured(data) then return true end
  -- Nothing marks a bare command, so it must fit its layout exactly. Runs of zeros would read as empty updates.
  if not starts_with(data, "\0\0\0\0\0") or not data:find("[\1-\255]") then return false end
  return layout.integer_at(data, 1) == declared.DC_AUTHENTICATE or layout.read(declared.COMMAND, data, false, {}) ~= nil
end

-- Returns the size of the security header, the session that it names, and whether the rest is encrypted.
local function open_envelope(data)
  if not is_secured(data) then return 0 end
  local flags, size, id = short_at(data, 5), SECURITY_HEADER, ""
  local signed, encrypted = flags % 2 == declared.SIGNED, flags % 4 >= declared.ENCRYPTED
  local mac_id_size, key_id_size = short_at(data, 7), short_at(data, 9)
  if signed then id, size = sub(data, size + 1, size + mac_id_size), size + mac_id_size + declared.MAC_SIZE end
  if encrypted then id, size = sub(data, size + 1, size + key_id_size), size + key_id_size end
  return math.min(size, #data), id:match("^[^,]+"), encrypted
end

local function read_content(connection, content)
  local shape, greeting = declared.COMMAND, nil
  if layout.integer_at(content, 1) == declared.DC_AUTHENTICATE then
    local fields, size = layout.read_start(udp.GREETING, content)
    if not fields then return message.unreadable(CLIENT, #content, L.UNKNOWN) end
    handshake.describe(connection, fields.policy)
    shape, greeting, content = shape.table[connection.command] or declared.NO_SHAPE, size, sub(content, size + 1)
  end
  local read = message.readable(CLIENT, shape, content, connection.session ~= nil)
  connection.command = read.fields.command or connection.command
  updates.watch(read, connection)
  return read, greeting
end

-- `data` is a whole message. `extent` is how much of this datagram it takes up.
local function decode(route, data, extent)
  local envelope, session, encrypted = open_envelope(data)
  local connection = { route = route, session = session }
  local read, greeting
  if encrypted then
    read = message.sealed(CLIENT, declared.NO_SHAPE, #data - envelope)
  else
    read, greeting = read_content(connection, sub(data, envelope + 1))
  end
  local record = message.record(read, connection, 0, extent)
  record.envelope, record.greeting, record.header_size = envelope, greeting, envelope + (greeting or 0)
  return record
end

-- The receiver gives a message up after a while, and so does this when the same sender is next heard.
local function expire(pending)
  local now, oldest = capture.time(), pending.queue[pending.head]
  while oldest and (oldest.whole or now - oldest.time > declared.PATIENCE) do
    pending.by_id[oldest.id], pending.queue[pending.head], pending.head = nil, nil, pending.head + 1
    oldest = pending.queue[pending.head]
  end
end

local function message_of(pending, id)
  local parts = pending.by_id[id]
  if not parts then
    parts = { id = id, fragments = {}, seen = 0, highest = 0, first_frame = capture.frame }
    pending.by_id[id], pending.queue[pending.tail], pending.tail = parts, parts, pending.tail + 1
  end
  parts.time = capture.time()
  return parts
end

local function receive_fragment(route, pending, data)
  local index, parts = short_at(data, 10) + 1, message_of(pending, sub(data, 14, FRAGMENT_HEADER))
  local is_new = not parts.whole and not parts.fragments[index]
  if is_new then
    parts.fragments[index], parts.seen = sub(data, FRAGMENT_HEADER + 1), parts.seen + 1
    parts.highest, parts.count = math.max(parts.highest, index), byte(data, 9) ~= 0 and index or parts.count
  end
  local record
  if is_new and parts.seen == parts.count and parts.highest == parts.count then
    local whole = table.concat(parts.fragments)
    record = decode(route, whole, #data)
    record.data, record.packets, record.first_frame = whole, parts.count, parts.first_frame
    parts.whole, parts.fragments = true, nil
  else
    local info = "[Fragment " .. index - 1 .. " of UDP message " .. short_at(data, 24) .. "]"
    record = { info = info, offset = 0, extent = #data }
    capture.record(record)
  end
  record.is_fragment = true
end

function udp.follow(data, pinfo)
  local route = tostring(pinfo.src) .. ">" .. tostring(pinfo.dst)
  local pending = capture.datagrams[route] or { by_id = {}, queue = {}, head = 1, tail = 1 }
  capture.datagrams[route] = pending
  expire(pending)
  if is_fragment(data) then receive_fragment(route, pending, data) else decode(route, data, #data) end
end

return udp
end)()

modules.draw = (function()
-- Draws what the first pass recorded for a frame: the columns, a tree for each message, and the findings.

local contents = require("contents")
local declared = require("declared")
local items = require("items")
local registry = require("fields")
local text = require("text")
local udp = require("udp")

local draw = {}

local F, L, proto = registry.fields, declared.layouts, registry.proto
local infer, is_wanted, place = items.infer, items.is_wanted, items.place
local add, append_text, range_of = TreeItem.add, TreeItem.append_text, Tvb.range
local MAX_IN_COLUMN = 12
local MAX_COMMAND = 2147483647

local dissector -- looked up once; `is_wanted` takes a protocol in the form of its dissector

local function joined_info(records)
  local parts = {}
  for index = 1, math.min(#records, MAX_IN_COLUMN) do parts[index] = records[index].info end
  if #records > #parts then parts[#parts + 1] = "and " .. #records - #parts .. " more" end
  return table.concat(parts, " | ")
end

local function is_command(number)
  return number and number >= 0 and number <= MAX_COMMAND
end

-- What the connection says of a message.
local function draw_context(item, record)
  local number, command = record.number, record.command
  if is_command(command) and (not number or (number == declared.DC_AUTHENTICATE and command ~= number)) then
    infer(item, F.command, command)
  end
  infer(item, F.sid, record.session, text.safe)
  infer(item, F.sender, declared.SIDES[record.side])
  local file = record.file
  if file then
    infer(item, F.file_name, file.name, text.safe)
    infer(item, F.file_size, record.announces and file.size, UInt64)
  end
end

local function draw_packet_header(item, tvb, record)
  local offset, mac_size = record.offset, record.header_size - declared.HEADER
  place(item, F.last, tvb, offset, 1)
  place(item, F.length, tvb, offset + 1, 4)
  if mac_size > 0 then place(item, F.mac, tvb, offset + declared.HEADER, mac_size) end
end

local function draw_fragment_header(item, tvb)
  place(item, F.last, tvb, 8, 1)
  place(item, F.fragment, tvb, 9, 2)
  place(item, F.length, tvb, 11, 2)
  place(item, F.datagram, tvb, 23, 2)
end

local function draw_datagram_header(item, tvb, record)
  if record.envelope > 0 then place(item, F.envelope, tvb, 0, record.envelope) end
  if record.greeting then
    local greeting = place(item, F.greeting, tvb, record.envelope, record.greeting) or item
    contents.draw(greeting, tvb, record.envelope, tvb:raw(record.envelope, record.greeting), udp.GREETING, false)
  end
end

-- A message from several packets or segments gets a tab of its own in the bytes pane.
local function draw_body(item, tvb, record)
  local offset = record.header_size or 0
  if record.data then
    tvb = ByteArray.new(record.data, true):tvb("Reassembled CEDAR")
  else
    offset = offset + record.offset
  end
  if is_command(record.number) then place(item, F.command, tvb, offset, 8, record.number) end
  if record.envelope then draw_datagram_header(item, tvb, record) end
  if not record.shape then return true end
  local data = offset == 0 and record.data or record.size > 0 and tvb:raw(offset, record.size) or ""
  return contents.draw(item, tvb, offset, data, record.shape, record.keyed)
end

local function draw_message(item, tvb, record)
  local layout = record.layout
  infer(item, F.type, layout.name)
  if record.packets then
    infer(item, F.packets, record.packets)
    infer(item, F.first_frame, record.first_frame)
  elseif record.header_size and not record.envelope then
    draw_packet_header(item, tvb, record)
  end
  if (record.shape or record.envelope) and contents.are_wanted(item, layout, record.keyed) then
    if not draw_body(item, tvb, record) and layout ~= L.UNKNOWN then item:append_text(" [the rest fits no layout]") end
  elseif is_command(record.number) and is_wanted(item, F.command) then
    item:add(F.command, record.number)
  end
  if record.sealed and not record.shape and is_wanted(item, F.sealed) then
    local sealed = record.offset and place(item, F.sealed, tvb, record.offset, record.extent) or item:add(F.sealed)
    sealed:append_text(": " .. text.bytes(record.size))
  end
end

local function draw_record(tree, tvb, record, payload)
  local range = record.offset and range_of(tvb, record.offset, record.extent) or payload and range_of(payload)
    or range_of(tvb, 0, 0)
  local item = append_text(add(tree, proto, range), ", " .. record.info)
  if is_wanted(item, F.info) then item:add(F.info, record.info):set_hidden() end
  if record.is_fragment then draw_fragment_header(item, tvb) end
  draw_context(item, record)
  if record.layout then draw_message(item, tvb, record) end
  return item
end

function draw.columns(pinfo, records)
  local columns, findings = pinfo.cols, records.findings
  if records[1] then
    columns.protocol, columns.info = "CEDAR", records[2] and joined_info(records) or records[1].info
  end
  for index = 1, findings and #findings or 0 do
    columns.info:append(" [" .. findings[index].name .. "]")
  end
end

-- The records' offsets are in `tvb`. `payload` is the part of it that Wireshark handed over, if any.
function draw.tree(tvb, tree, records, payload)
  dissector = dissector or Dissector.get("cedar")
  local is_drawn, item = is_wanted(tree, dissector), nil
  for index = 1, #records do
    local record = records[index]
    if is_drawn then item = draw_record(tree, tvb, record, payload) end
    if record.layout == L.UNKNOWN then (item or tree):add_proto_expert_info(registry.experts.undecoded) end
  end
  if not records.findings then return end
  item = item or tree:add(proto, tvb(0, 0))
  for _, finding in ipairs(records.findings) do
    item:add_proto_expert_info(registry.experts[finding.name], finding.name .. ": " .. finding.detail)
  end
end

return draw
end)()

modules.channel = (function()
-- One direction of a TCP connection: bytes in, messages out. Follows wire/channel.py and wire/protection.py, less keys.
--
-- It reads no further than the end of a message, because the conversation may then change how the next is framed.
-- `take` and `miss` give an outcome: "readable", "sealed", "damaged", "body" (a file's end), "lost" or "replay".

local boundary = require("boundary")
local capture = require("capture")
local declared = require("declared")

local byte, concat, min, sub = string.byte, table.concat, math.min, string.sub

local HEADER, SIGNED_HEADER, MAX_PACKET = declared.HEADER, declared.SIGNED_HEADER, declared.MAX_PACKET
local EITHER_HEADER = { HEADER, SIGNED_HEADER }
local MAX_END_FLAG = 10

local Channel = {}
Channel.__index = Channel

-- `protection` is one of:
--   false        plaintext
--   "aes"        all is sealed
--   "older"      Blowfish or 3DES, which commands switch on and off, so each message is judged by its bytes
--   "undecided"  the handshake was missed: plain until a message shows otherwise
function Channel.new()
  return setmetatable({
    protection = false, header_size = HEADER, overhead = 0, boundary_search = false, body = false,
    header = "", length = 0, left = 0, last = false, -- the packet being read
    so_far = 0, packets = 0, pieces = false, holed = false, first_frame = 0, -- the message being read
    data = false, size = 0, packet_count = 0, -- the last outcome
  }, Channel)
end

function Channel:forget_message()
  self.header, self.left, self.so_far, self.packets, self.pieces, self.holed = "", 0, 0, 0, false, false
end

function Channel:protect_with_aes()
  self.protection, self.overhead = "aes", declared.IV_SIZE
end

-- With `signed` nil, the size of a header is found from the bytes.
function Channel:protect_with_older(session, signed)
  self.protection, self.always_encrypted = "older", session.encryption
  self.header_size = signed and SIGNED_HEADER or HEADER
  if signed == nil then self.boundary_search = boundary.search(EITHER_HEADER, true) end
end

-- Neither the next boundary nor the protection is known.
function Channel:join()
  self.protection, self.overhead, self.boundary_search = "undecided", 0, boundary.search(EITHER_HEADER)
  self:forget_message()
end

function Channel:in_message()
  return self.packets > 0 or self.header ~= ""
end

-- How much of its message or file the current packet has brought so far.
function Channel:unfinished()
  return self.left > 0 and math.max(0, self.length - self.left - self.overhead) or 0
end

function Channel:lose_step()
  local earlier = self.boundary_search
  self.boundary_search = boundary.search(earlier and earlier.header_sizes or { self.header_size })
  self.body, self.overhead = nil, 0
  self:forget_message()
  return "lost"
end

function Channel:advance_body(size)
  local body = self.body
  body.delivered = body.delivered + size
  if body.delivered < body.size then return nil end
  self.body = nil
  return "body"
end

function Channel:is_encrypted(message)
  if boundary.looks_plain(message) then return false end
  if self.protection == "undecided" then
    self.protection = self.header_size == HEADER and #message > declared.TAG_SIZE and "aes" or "older"
  end
  return #message >= 8 or self.always_encrypted
end

-- Leaves the message in `data`, `size` and `packet_count`.
function Channel:end_message()
  local pieces, outcome = self.pieces, "readable"
  self.size, self.packet_count = self.so_far, self.packets
  if self.protection == "aes" then
    outcome = "sealed"
  elseif self.holed then
    outcome = "damaged"
  else
    self.data = pieces[2] and concat(pieces) or pieces[1]
    if self.protection and self:is_encrypted(self.data) then outcome = "sealed" end
  end
  self.so_far, self.packets, self.pieces, self.holed = 0, 0, false, false
  return outcome
end

function Channel:end_packet()
  local size = self.length
  if self.protection == "aes" then
    size, self.overhead = math.max(0, size - declared.TAG_SIZE - self.overhead), 0
  end
  if self.body then
    self:forget_message()
    return self:advance_body(size)
  end
  self.so_far = self.so_far + size
  if self.so_far > declared.MAX_MESSAGE then self.holed, self.pieces = true, false end
  return self.last and self:end_message() or nil
end

function Channel:read_header(data, at, stop)
  local begun, from = self.header, at
  local after = at + self.header_size - #begun
  if self.packets == 0 and begun == "" then self.first_frame = capture.frame end
  if after > stop then
    self.header = begun .. sub(data, at, stop - 1)
    return stop
  elseif begun ~= "" then
    data, from, self.header = begun .. sub(data, at, after - 1), 1, ""
  end
  local flag, a, b, c, d = byte(data, from, from + 4)
  local length = ((a * 256 + b) * 256 + c) * 256 + d
  if flag > MAX_END_FLAG or length == 0 or length > MAX_PACKET then return after, self:lose_step() end
  self.last, self.length, self.left, self.packets = flag ~= 0, length, length, self.packets + 1
  if self.packets == 1 and not self.body and self.protection ~= "aes" then self.pieces = {} end
  return after
end

function Channel:search(segment)
  local search = self.boundary_search
  local found, header_size = search:add(segment)
  if found then
    self.data, self.header_size, self.boundary_search = found, header_size, nil
    return "replay"
  end
  return search.at_boundary and search.skipped > 0 and self:lose_step() or nil
end

-- Reads from `at` until `stop` or an outcome. Returns how far it got, and the outcome.
function Channel:take(data, at, stop)
  if self.boundary_search then return stop, self:search(sub(data, at, stop - 1)) end
  local body, outcome = self.body, nil
  if body and not body.framed then
    local size = min(stop - at, body.size - body.delivered)
    return at + size, self:advance_body(size)
  end
  while at < stop and not outcome do
    local left, pieces = self.left, self.pieces
    if left == 0 then
      at, outcome = self:read_header(data, at, stop)
    else
      local size = left < stop - at and left or stop - at
      if pieces then pieces[#pieces + 1] = sub(data, at, at + size - 1) end
      at, self.left = at + size, left - size
      if size == left then outcome = self:end_packet() end
    end
  end
  return at, outcome
end

-- Passes over a gap until there is an outcome. Returns how much of it that took, and the outcome.
function Channel:miss(size)
  local body = self.body
  if body and not body.framed then
    size = min(size, body.size - body.delivered)
    return size, self:advance_body(size)
  elseif self.left == 0 then
    return size, self:lose_step()
  end
  size = min(size, self.left)
  self.left, self.holed, self.pieces = self.left - size, true, false
  return size, self.left == 0 and self:end_packet() or nil
end

return Channel
end)()

modules.link = (function()
-- Drives one TCP connection's dialogue, as protocol/link.py does: frames the bytes that it asks for, and holds back
-- those that it has not yet. A dialogue is a coroutine, so that it reads top to bottom like its Python twin.

local Channel = require("channel")
local capture = require("capture")
local declared = require("declared")
local message = require("message")
local summary = require("summary")

local yield = coroutine.yield

local CLIENT, SERVER, L = declared.CLIENT, declared.SERVER, declared.layouts
local MAX_BACKLOG = 16 * 1024 * 1024 -- bytes that one side may send while the dialogue waits for the other
local SEGMENT_COST = 100
local LOST = {} -- thrown into a dialogue that has lost its place, or whose connection has `closed`

local Link = {}
Link.__index = Link

local function new_peer(side)
  return { side = side, channel = Channel.new(), backlog = {}, head = 1, tail = 0, wanted = false, label = false }
end

-- Coroutines are used again, because the collector visits each old one on every round, even if it is dead.
local idle = {}

local function work(link, dialogue)
  while true do
    dialogue(link)
    idle[#idle + 1], link.resume = link.resume, nil
    link, dialogue = yield()
  end
end

-- `on_cut(link, side)` is told when a message that is owed, or half sent, can no longer come.
-- `route` names the two hosts, and `is_local` says that they are the same.
function Link.new(dialogue, on_cut, from_start, route, is_local)
  local link = setmetatable({
    peers = { [CLIENT] = new_peer(CLIENT), [SERVER] = new_peer(SERVER) },
    from_start = from_start, on_cut = on_cut, route = route, is_local = is_local, held = 0, order = 0,
    resume = table.remove(idle) or coroutine.wrap(work), awaited = CLIENT, owed = false, tolerant = false,
    peeking = false, closed_by = false, file = false, in_payload = false, has_request = false,
  }, Link)
  link.resume(link, dialogue)
  return link
end

-- What a dialogue uses.

-- Whichever comes first: `shape` from `side`, or `other` from its peer. `owed` says that closing instead is a fault.
function Link:either(side, shape, other, owed, tolerant)
  self.peers[side].wanted, self.peers[1 - side].wanted = shape, other or false
  self.awaited, self.owed, self.tolerant = side, owed or false, tolerant or false
  return yield() or error(LOST)
end

function Link:expect(side, shape)
  return self:either(side, shape, nil, true)
end

-- The conversation may also end here.
function Link:allow(side, shape)
  return self:either(side, shape)
end

-- For a dialogue that can carry on after a message is lost or fits no layout.
function Link:either_or_unknown(side, shape, other, owed)
  return self:either(side, shape, other, owed, true)
end

function Link:file_data(side, body)
  self:channel(side).body = body
  return self:expect(side, L.FILE_DATA)
end

-- The next bytes, without taking them.
function Link:peek(side, size)
  self.peeking = size
  return self:expect(side, L.FILE_SIZE)
end

-- Returns the value, or gives the dialogue up if there is none.
function Link.need(_, value)
  return value or error(LOST)
end

-- Runs a dialogue. Returns false if it lost its place or the connection `closed`, and otherwise true and its result.
function Link:attempt(dialogue, argument)
  local finished, result = pcall(dialogue, self, argument)
  if not finished and result ~= LOST then error(result, 0) end
  return finished, finished and result
end

function Link:is_over()
  return self.peers[CLIENT].finished and self.peers[SERVER].finished
end

function Link:channel(side)
  return self.peers[side].channel
end

function Link:has_unread(side)
  local peer = self.peers[side]
  return peer.head <= peer.tail and peer.backlog[peer.head].data ~= nil
end

function Link:flip()
  local client, server = self.peers[SERVER], self.peers[CLIENT]
  self.peers[CLIENT], self.peers[SERVER], client.side, server.side = client, server, CLIENT, SERVER
end

-- Another conversation begins, in plaintext.
function Link:restart()
  self.peers[CLIENT].channel, self.peers[SERVER].channel = Channel.new(), Channel.new()
end

-- Feeding the dialogue.

function Link:lose_step()
  self.out_of_step, self.peeking, self:channel(self.awaited).body = true, nil, nil
  self.resume(nil)
end

local function read_message(peer, outcome)
  local channel = peer.channel
  if outcome == "readable" then
    return message.readable(peer.side, peer.wanted, channel.data, channel.protection)
  elseif outcome == "sealed" then
    return message.sealed(peer.side, peer.wanted, channel.size)
  elseif outcome == "body" then
    return message.unreadable(peer.side, 0, L.FILE_DATA)
  end
  return message.unreadable(peer.side, channel.size, L.UNKNOWN)
end

-- Acts on a channel's outcome. If the bytes that led to it are in this frame, they start at `offset`.
function Link:settle(peer, outcome, offset, extent)
  local channel = peer.channel
  if outcome == "lost" then
    self.out_of_step = true
    return self.tolerant or self:lose_step()
  end
  local read = read_message(peer, outcome)
  local header_size, packets, first_frame = channel.header_size, channel.packet_count, channel.first_frame
  channel.data = false
  if outcome == "damaged" then self.out_of_step = true end
  if read.layout ~= L.UNKNOWN or self.tolerant then self.resume(read) else self:lose_step() end

  local record = message.record(read, self, offset, extent)
  if outcome == "body" then return end
  if offset and packets == 1 and extent == header_size + channel.length then
    record.header_size = header_size -- it is all here, so its bytes need not be kept
  else
    record.data, record.packets, record.first_frame = read.data, packets, first_frame
  end
end

-- Reads while the dialogue wants this side's bytes, and returns how far it got. `base` turns a place in `data` into
-- an offset in this frame, if they are its bytes.
function Link:feed(peer, data, at, stop, base)
  repeat
    local channel, from, outcome = peer.channel, at
    at, outcome = channel:take(data, at, stop)
    if outcome == "replay" then
      local found = channel.data
      channel.data = false
      local is_here = base and #found <= stop - from
      self:hold(peer, { data = found, at = 1, base = is_here and base + stop - #found - 1 }, true)
    elseif outcome then
      self:settle(peer, outcome, base and base + from, at - from)
    end
  until at == stop or not peer.wanted or self.peeking or self.held > 0
  return at
end

local function cost(segment)
  return SEGMENT_COST + (segment.data and #segment.data or 0)
end

function Link:hold(peer, segment, in_front)
  self.held, self.order = self.held + cost(segment), self.order + 1
  segment.order, segment.frame = in_front and 0 or self.order, capture.frame
  if in_front then peer.head = peer.head - 1 else peer.tail = peer.tail + 1 end
  peer.backlog[in_front and peer.head or peer.tail] = segment
end

function Link:step(peer)
  local segment = peer.backlog[peer.head]
  peer.backlog[peer.head], peer.head, self.held = nil, peer.head + 1, self.held - cost(segment)
  if segment.data then
    local base = segment.frame == capture.frame and segment.base or nil
    segment.at = self:feed(peer, segment.data, segment.at, #segment.data + 1, base)
    if segment.at > #segment.data then return end
  elseif segment.gap then
    local size, outcome = peer.channel:miss(segment.gap)
    segment.gap = segment.gap - size
    if outcome then self:settle(peer, outcome) end
    if segment.gap == 0 then return end
  else
    peer.finished = true
    if peer.channel:in_message() and not self.owed then self.on_cut(self, peer.side) end
    return
  end
  peer.head, self.held = peer.head - 1, self.held + cost(segment)
  peer.backlog[peer.head] = segment
end

function Link:try_peek(peer)
  local size, bytes = self.peeking, ""
  for index = peer.head, peer.tail do
    local segment = peer.backlog[index]
    if segment.data then bytes = bytes .. segment.data:sub(segment.at, segment.at + size) end
    if not segment.data or #bytes >= size then
      self.peeking = nil
      self.resume(bytes:sub(1, size))
      return true
    end
  end
  return false
end

function Link:next_ready()
  local client, server = self.peers[CLIENT], self.peers[SERVER]
  local first = client.wanted and client.backlog[client.head]
  local second = server.wanted and server.backlog[server.head]
  return (first and (not second or first.order < second.order) and client) or (second and server)
end

function Link:drain()
  while self.resume do
    local awaited, other, ready = self.peers[self.awaited], self.peers[1 - self.awaited], self:next_ready()
    if awaited.finished and (self.owed or not other.wanted or other.finished) then
      if self.owed then self.on_cut(self, self.awaited) end
      self.closed, self.peeking, awaited.channel.body = true, nil, nil
      self.resume(nil)
    elseif ready and not self.peeking then
      self:step(ready)
    elseif not (ready and self:try_peek(ready)) then
      if self.held <= MAX_BACKLOG then return end
      self:lose_step()
    end
  end
end

-- Labels a frame in which no message ends. A file's frames all share one record.
function Link:label_part(peer)
  local file, label = self.file and self.file.sender == peer.side and self.file or nil, peer.label
  local last = label and label[1]
  if not last or last.file ~= file or last.command ~= self.command or last.session ~= self.session then
    local info = summary.of_part(self, file)
    label = { { info = info, file = file, command = self.command, session = self.session, side = peer.side } }
    peer.label = label
  end
  capture.label(label)
end

-- What TCP calls, in order.

function Link:data(peer, data, at, stop, base)
  if self.held == 0 and peer.wanted and not self.peeking then at = self:feed(peer, data, at, stop, base) end
  if at < stop then self:hold(peer, { data = data:sub(at, stop - 1), at = 1, base = base and base + at - 1 }) end
  if self.held > 0 or self.closed_by then self:drain() end
end

function Link:gap(peer, size)
  self:hold(peer, { gap = size })
  self:drain()
end

function Link:finish(peer)
  self:hold(peer, {})
  self:drain()
end

return Link
end)()

modules.closes = (function()
-- Flags a connection that closed while a message was still owed. Unless a file's sender broke off, that is only noted:
-- a vacate or the end of a parallel job looks just like a fault on this one connection.

local capture = require("capture")
local declared = require("declared")
local summary = require("summary")
local text = require("text")

local L = declared.layouts
local JOB_EXIT_REPLY = declared.syscall_replies[-65]

local function raise_partial_get(link, file)
  local channel = link:channel(file.sender)
  local delivered = file.delivered + channel.so_far + channel:unfinished()
  local announced = file.size and " of the " .. text.grouped(file.size) .. " announced" or ""
  local name = file.name and summary.short(file.name) or "a file"
  capture.raise("partial-get", "the sender of " .. name .. " closed after " .. text.bytes(delivered) .. announced)
end

-- Outside a transfer the waiting side may always give up, and a client may have nothing to ask after all.
local function matters(link, side)
  if link.transfer then return not link.transfer.failed end
  if link.out_of_step or link.closed_by.side ~= side then return false end
  return side == declared.SERVER or link:channel(side):in_message() or link.peers[side].wanted == JOB_EXIT_REPLY
end

-- `side` is the one whose message can no longer come.
return function(link, side)
  if link.judged or not link.in_payload then return end
  link.judged = true
  local file, closer, awaited = link.file, link.closed_by.side, link.peers[side].wanted
  if file and closer == file.sender then
    raise_partial_get(link, file)
  elseif matters(link, side) then
    local name = (awaited.success or awaited).name
    capture.raise("cut-short", string.format(
      "the %s closed while %s was due from the %s", declared.SIDES[closer],
      name and awaited ~= L.SEALED and name or "a message", declared.SIDES[side]
    ))
  end
end
end)()

modules.lengths = (function()
-- A sandbox's stream of files under AES, read from the lengths of its messages as in protocol/lengths.py.

local capture = require("capture")
local declared = require("declared")

local lengths = {}

local L, NUMBER = declared.layouts, declared.NUMBER

-- Passes over both halves, which every version with AES runs only once. Returns the message after them.
local function go_aheads(link, sender, asked)
  asked.layout = L.ALIVE_INTERVAL
  local read
  repeat
    read = link:expect(1 - sender, L.GO_AHEAD)
  until read.size == NUMBER
  read.layout = L.ALIVE_INTERVAL
  link:expect(sender, L.GO_AHEAD)
  -- A URL follows its go-ahead at once, whereas a sender that is still queued speaks seconds apart.
  repeat
    local previous = capture.time()
    read = link:either(sender, L.SEALED, L.DELEGATION, true) -- for a proxy, the receiver speaks first
  until read.side ~= sender or read.size == NUMBER or capture.time() - previous <= 1
  return read
end

-- Reads an item from the second message of its body, and returns the next item's number.
local function body(link, sender)
  local read = link:expect(sender, L.SEALED)
  if read.size ~= declared.SIZE then return read end
  read.layout = L.FILE_SIZE
  local file = { sender = sender, delivered = 0 }
  link.file = file
  read = link:expect(sender, L.FILE_DATA)
  while read.size == declared.CHUNK do
    file.delivered = file.delivered + read.size
    read = link:expect(sender, L.FILE_DATA)
  end
  link.file = nil
  -- After whole chunks, eight bytes are far more often the next number than the file's end.
  return file.delivered > 0 and read.size == NUMBER and read or link:expect(sender, L.SEALED)
end

function lengths.follow(link, sender)
  local read, first = link:expect(sender, L.SEALED), true
  while true do
    read.layout = link:need(read.size == NUMBER and L.TRANSFER_ITEM)
    -- An item's number is followed by a name, and the closing 0 by an ack. Who speaks next tells them apart.
    link:expect(sender, L.SEALED)
    read = link:either(1 - sender, L.TRANSFER_ACK, L.SEALED, true)
    if read.side ~= sender then return end
    if first then read, first = go_aheads(link, sender, read), false end
    if read.side ~= sender then
      link:expect(sender, L.DELEGATION)
      read = link:expect(sender, L.SEALED)
    else
      read.layout = read.size == NUMBER and L.FILE_MODE or L.FILE_URL
      read = body(link, sender)
    end
  end
end

return lengths
end)()

modules.upload = (function()
-- A sandbox's stream of files, as in protocol/upload.py. The dialect, from 6.6 to today's, is inferred from the bytes.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local layout = require("layout")
local summary = require("summary")
local text = require("text")

local upload = {}

local L = declared.layouts
local NUMBER_HEADER, PAIR_HEADER = "\1\0\0\0\8", "\1\0\0\0\16" -- start messages of one integer, and of two
local HEADER, NUMBER_SIZE = declared.HEADER, declared.HEADER + 8
local OWNER_READS = 256
local ITEM_OR_ACK = { alternatives = { L.TRANSFER_ITEM, L.TRANSFER_ACK } }

local function announce(link, file, sized, field)
  file.size, file.delivered = link:need((sized.fields[field] or -1) >= 0 and sized.fields[field]), 0
  sized.file, sized.announces, sized.note = file, true, summary.of_file(file)
  -- An old dialect's number may prove to be a size only by what follows it.
  if sized.is_recorded then capture.record({ info = "[" .. sized.note .. "]", file = file, announces = true }) end
end

local function receive_data(link, file, chunk)
  local last
  link.file = file
  if chunk == declared.OMITTED then
    last = link:expect(file.sender, L.FILE_DATA)
    file.delivered = link:need(last.fields.delivered)
  elseif file.size > 0 then
    file.framed = chunk ~= nil
    last = link:file_data(file.sender, file)
    last.size = file.size
  else
    last = link:expect(file.sender, L.FILE_EMPTY)
  end
  last.file, last.note = file, summary.of_file(file)
  if file.delivered < file.size then -- an export of a file that was cut here: the close comes next
    last.note = last.note .. ", cut after " .. text.grouped(file.delivered)
    link:expect(file.sender, L.FILE_DATA)
  end
  link.file = nil
end

-- Reads the data that follows the message with its size.
function upload.receive_file(link, file, sized, field)
  announce(link, file, sized, field or "size")
  receive_data(link, file, sized.fields.chunk)
end

-- A receiver that acks `out_of_turn` is about to close, which is what the sender will report.
local function note_failure(transfer, side, ad, out_of_turn)
  if transfer.failed then return end -- the receiver's ack only repeats a sender's failure
  transfer.failed = true
  capture.raise(out_of_turn and "cut-short" or "transfer-failed", string.format(
    "the %s reports code %s, subcode %s: %s", side == transfer.sender and "sender" or "receiver",
    classad.integer(ad, "HoldReasonCode") or "none", classad.integer(ad, "HoldReasonSubCode") or "none",
    text.safe(classad.string(ad, "HoldReason") or "no reason given")
  ))
end

local function is_old_item(bytes)
  local item = bytes:sub(1, HEADER) == NUMBER_HEADER and layout.integer_at(bytes, HEADER + 1)
  return item and item >= 0 and item < declared.CREDENTIAL
end

-- A file's data can start like a size message, so then see which reading arrives at another message.
local function is_mode(link, sender, value)
  local header = link:peek(sender, HEADER)
  if header == PAIR_HEADER then -- in an export, the size has a chunk size after it
    return layout.integer_at(link:peek(sender, NUMBER_SIZE + 8), NUMBER_SIZE + 1) == declared.OMITTED
  elseif header ~= NUMBER_HEADER then
    return header == "" and value >= OWNER_READS -- with a hole here, all that is left is the number's look
  end
  local ahead = link:peek(sender, value + NUMBER_SIZE)
  local size = layout.integer_at(ahead, HEADER + 1) or value
  local after = size >= 0 and size < value and ahead:sub(NUMBER_SIZE + size + 1, NUMBER_SIZE + size + HEADER)
  return after == NUMBER_HEADER or not is_old_item(ahead:sub(value + 1))
end

-- A side's next message. In its place a receiver may give up, with an early ack. Then this returns nothing.
local function hear(link, transfer, side, wanted)
  local read = link:expect(side, side == transfer.sender and wanted or { alternatives = { wanted, L.TRANSFER_ACK } })
  if read.layout == wanted then return read end
  note_failure(transfer, side, link:need(classad.integer(read.fields.ad, "HoldReasonCode") and read.fields.ad), true)
  transfer.given_up = true
  return nil
end

local function read_credential(link, transfer)
  if hear(link, transfer, 1 - transfer.sender, L.DELEGATION) then link:expect(transfer.sender, L.DELEGATION) end
end

-- Before 6.9.5 the number after the name is a mode if a size message follows it, and otherwise the size.
local function old_file(link, transfer, file, named)
  local value, sender = named.fields.mode_or_size, transfer.sender
  if transfer.has_modes == nil and value > 0 and value <= declared.MAX_MODE and not named.fields.chunk then
    transfer.has_modes = is_mode(link, sender, value)
  elseif transfer.has_modes == nil and value == 0 then
    -- Either Windows' mode 0 and a size, or an empty file and its marker.
    local sized = link:expect(sender, L.FILE_SIZE)
    transfer.has_modes = sized.fields.size ~= declared.EMPTY_MARKER
    if transfer.has_modes then return upload.receive_file(link, file, sized) end
    sized.note = "666, or the marker of an empty file"
    local ahead = link:peek(sender, NUMBER_SIZE)
    transfer.has_modes = ahead ~= "" and not is_old_item(ahead)
    if transfer.has_modes then return upload.receive_file(link, file, sized) end
    return announce(link, file, named, "mode_or_size")
  end
  if transfer.has_modes then return upload.receive_file(link, file, link:expect(sender, L.FILE_SIZE)) end
  transfer.has_modes = false
  upload.receive_file(link, file, named, "mode_or_size")
end

-- Returns false if the side refused.
local function go_ahead(link, transfer, side)
  if transfer.always[side] then return true end
  if not hear(link, transfer, 1 - side, L.ALIVE_INTERVAL) then return false end
  local result = declared.KEEP_WAITING
  while result == declared.KEEP_WAITING do
    local ad = link:need(link:expect(side, L.GO_AHEAD).fields.ad)
    result = classad.integer(ad, "Result") or declared.KEEP_WAITING
    -- A receiver's out-of-turn ack looks like a go-ahead, but for its hold code.
    if result < 0 or classad.integer(ad, "HoldReasonCode") then
      note_failure(transfer, side, ad, result >= 0)
      transfer.given_up = true
      return false
    end
  end
  transfer.always[side], transfer.once[side] = result == declared.ALWAYS, result ~= declared.ALWAYS
  return true
end

local function read_item(link, transfer, item)
  local sender, receiver = transfer.sender, 1 - transfer.sender
  local named = link:expect(sender, L.FILE_NAME)
  local file = { name = link:need(named.fields.name), sender = sender }
  if item ~= declared.OTHER then named.file, named.note = file, summary.short(file.name) end
  if named.fields.mode_or_size then return old_file(link, transfer, file, named) end
  -- A credential's name ends its message in every dialect. Before 6.9.5 the sender's next is its certificate.
  if item == declared.CREDENTIAL and not transfer.has_acks
    and (transfer.has_modes ~= nil or link:peek(sender, HEADER) ~= NUMBER_HEADER) then
    return read_credential(link, transfer)
  end
  transfer.has_acks = true
  if not (go_ahead(link, transfer, receiver) and go_ahead(link, transfer, sender)) then return end
  if declared.FILE_ITEMS[item] or item == declared.DIRECTORY then
    local mode = link:expect(sender, L.FILE_MODE)
    mode.note = mode.fields.mode and string.format("%o", mode.fields.mode % 4096)
    if item == declared.DIRECTORY then return end
    local sized = link:expect(sender, L.FILE_SIZE)
    -- After a hole a go-ahead may have been due after all, and then those were an interval and the mode.
    link:need(not (transfer.found_item and link:has_unread(receiver)))
    upload.receive_file(link, file, sized)
  elseif item == declared.URL then
    link:expect(sender, L.FILE_URL)
  elseif item == declared.CREDENTIAL then
    read_credential(link, transfer)
  else
    local ad = link:need(link:expect(sender, L.TRANSFER_OTHER).fields.ad)
    if declared.ANSWERED_SUBCOMMANDS[classad.integer(ad, "SubCommand")] then link:expect(receiver, L.TRANSFER_OTHER) end
  end
end

local function next_item(link, transfer)
  local item = link:expect(transfer.sender, L.TRANSFER_ITEM).fields.item
  return link:need(declared.ITEMS[item] and item)
end

local function read_items(link, transfer)
  local item = transfer.found_item or next_item(link, transfer)
  while item ~= declared.FINISHED do
    read_item(link, transfer, item)
    if transfer.given_up then return end
    item = next_item(link, transfer)
  end
end

-- Reads on to the next item's number after a hole in the capture, or to the receiver's last words after a close.
local function find_next_item(link, transfer)
  link.file, transfer.has_modes, transfer.always = nil, nil, { [0] = not transfer.once[0], not transfer.once[1] }
  while true do
    local read = link:either_or_unknown(transfer.sender, ITEM_OR_ACK, L.TRANSFER_ACK)
    if classad.integer(read.fields.ad, "HoldReasonCode") then note_failure(transfer, read.side, read.fields.ad) end
    if declared.ITEMS[read.fields.item] then return read.fields.item end
  end
end

local function read_ack(link, transfer, side)
  local ad = link:need(link:either(side, L.TRANSFER_ACK, nil, transfer.has_acks).fields.ad)
  transfer.has_acks = true
  if (classad.integer(ad, "Result") or 0) ~= 0 then note_failure(transfer, side, ad) end
end

function upload.follow(link, transfer, start)
  transfer.has_acks, transfer.always, transfer.once = start.fields.info ~= nil, {}, {}
  while not link:attempt(read_items, transfer) do
    transfer.found_item = find_next_item(link, transfer)
  end
  if transfer.given_up then return end
  read_ack(link, transfer, transfer.sender)
  read_ack(link, transfer, 1 - transfer.sender)
end

return upload
end)()

modules.transfers = (function()
-- The commands that carry files, as in protocol/transfers.py.

local classad = require("classad")
local declared = require("declared")
local lengths = require("lengths")
local upload = require("upload")

local transfers = {}

local CLIENT, SERVER, L = declared.CLIENT, declared.SERVER, declared.layouts

local function sandbox(link, sender, start)
  link.transfer = { sender = sender }
  start = start or link:expect(sender, L.TRANSFER_START)
  if not start.sealed then
    upload.follow(link, link.transfer, start)
  elseif link:channel(sender).protection == "aes" then
    lengths.follow(link, sender)
  end -- the older ciphers send data unframed, after a size that cannot be read
  link.transfer = nil
end

-- A file that belongs to no sandbox, such as a fetched log.
function transfers.lone_file(link, sender, sized)
  upload.receive_file(link, { sender = sender }, sized or link:expect(sender, L.FILE_SIZE))
end

function transfers.transfer(link)
  sandbox(link, link.command == declared.FILETRANS_UPLOAD and SERVER or CLIENT)
end

function transfers.spool(link)
  link:expect(CLIENT, L.SPOOL_JOBS)
  while true do
    local start = link:either(SERVER, L.DONE, L.TRANSFER_START, true)
    if start.side == SERVER then return end
    sandbox(link, CLIENT, start)
  end
end

function transfers.retrieve(link)
  link:expect(SERVER, L.SANDBOX_COUNT)
  while link:either(CLIENT, L.DONE, L.SANDBOX_JOB).side == SERVER do
    sandbox(link, SERVER)
  end
end

function transfers.fetch_log(link)
  -- The result shares its message with the size, unless the sender flushes in between.
  local reply = link:expect(SERVER, L.DC_FETCH_LOG_REPLY)
  if reply.fields.result == 0 then transfers.lone_file(link, SERVER, reply.fields.size and reply) end
end

-- condor_tail: the reply lists the files whose ends follow, each as a name or as the number of a stream.
function transfers.peek(link, command)
  local reply = link:expect(SERVER, command.steps[1].layout).fields.reply
  local members = (classad.expression(reply, "TransferFiles") or ""):match("^{(.*)}$")
  if not members then return end
  for _ in members:gsub('\\"', ""):gsub('"[^"]*"', "name"):gmatch("[^,%s]+") do
    transfers.lone_file(link, SERVER)
  end
  link:expect(SERVER, L.DONE)
end

return transfers
end)()

modules.dialogues = (function()
-- What follows a command's first message, apart from file transfer, as in protocol/dialogues.py.
-- Each is named as in the commands' declarations, and takes the link, the command and its first message.

local classad = require("classad")
local declared = require("declared")
local transfers = require("transfers")
local updates = require("updates")

local dialogues = {}

local CLIENT, SERVER, L, NO_SHAPE = declared.CLIENT, declared.SERVER, declared.layouts, declared.NO_SHAPE
local HELLO = { selector = declared.COMMAND.selector, table = { [declared.REVERSE_CONNECT] = L.CCB_REVERSE_CONNECT } }

-- Follows a command's declared messages, and returns the last.
local function follow_steps(link, command)
  local read
  for _, step in ipairs(command.steps) do
    read = link:either(step.side, step.layout, nil, step.owed)
    while step.repeats do link:allow(step.side, step.layout) end
  end
  return read
end

function dialogues.script(link, command)
  follow_steps(link, command)
end

function dialogues.updates(link)
  while true do updates.watch(link:either_or_unknown(CLIENT, declared.LATER_UPDATE, NO_SHAPE), link) end
end

function dialogues.negotiation(link)
  while true do link:either_or_unknown(CLIENT, declared.NEGOTIATOR_SAYS, declared.SCHEDD_SAYS) end
end

function dialogues.ccb_register(link)
  while true do link:either_or_unknown(CLIENT, L.CCB_MESSAGE, L.CCB_MESSAGE) end
end

function dialogues.opaque(link)
  while true do link:either_or_unknown(CLIENT, L.OPAQUE, L.OPAQUE) end
end

-- Between a startd, which is the client, and its starter, as in protocol/socketpair.py.
function dialogues.socket_pair(link, last)
  link.in_payload, link.socket_pair = true, true
  while true do
    local from_startd = NO_SHAPE
    if last and last.layout == L.STARTER_SLOT then
      from_startd = L.STARTER_SECRETS
    elseif last and last.side == SERVER and (last.fields.kind or 0) > declared.FINAL_UPDATE then
      from_startd = L.STARTER_UPDATE_REPLY
    end
    last = link:either_or_unknown(SERVER, L.STARTER_UPDATE, from_startd)
  end
end

-- Returns whether the broker goes on to relay another conversation over this connection.
function dialogues.ccb_request(link, _, request)
  local ad, reply = request.fields.request, link:allow(SERVER, L.CCB_MESSAGE).fields.ad
  if not ad or not classad.is_true(reply, "Result") then return false end
  if classad.is_true(ad, "CCBStreamingRequired") then
    link:expect(SERVER, HELLO)
    return true
  end
  return link.command == declared.PROXY_CONNECT
end

local function wants_no_ack(request)
  return request.call == declared.SET_ATTRIBUTE_2 and (request.flags or 0) % (2 * declared.NO_ACK) >= declared.NO_ACK
end

local function follow_reply(link, caller, request, rval)
  if request.call == declared.PUTFILE and rval >= 0 and request.length ~= 0 then
    link:expect(caller, L.putfile_data)
    link:expect(1 - caller, L.DONE)
  elseif declared.SEND_SPOOL_FILE[request.call] and rval == 0 then
    transfers.lone_file(link, caller)
  end
end

local function calls(link, caller, requests, replies, read)
  local callee = 1 - caller
  while true do
    local request = read and read.side == caller and read.layout.topic and read.fields
    local reply = request and not wants_no_ack(request) and replies[request.call]
    if request and request.call == declared.GET_DELEGATED_PROXY then
      link:expect(caller, L.DELEGATION)
      link:expect(callee, L.DELEGATION)
    end
    if reply then
      read = link:either_or_unknown(callee, reply, requests, true)
      if read.side == callee and read.fields.rval then follow_reply(link, caller, request, read.fields.rval) end
    else
      read = link:either_or_unknown(caller, requests, NO_SHAPE)
    end
  end
end

function dialogues.queue(link, _, first)
  calls(link, CLIENT, declared.QUEUE_CALL, declared.queue_replies, first)
end

-- The starter has inherited the server's socket, and makes the calls.
function dialogues.syscalls(link, _, first)
  calls(link, SERVER, declared.SYSCALL, declared.syscall_replies, first)
end

function dialogues.activation(link, command)
  local reply = follow_steps(link, command)
  if reply.sealed or reply.fields.code == declared.ACCEPTED then dialogues.syscalls(link) end
end

function dialogues.reconnect(link, command, request)
  local ad = request.fields.request
  follow_steps(link, command)
  if not ad or classad.string(ad, "Command") == "CA_RECONNECT_JOB" then dialogues.syscalls(link) end
end

return dialogues
end)()

modules.conversation = (function()
-- A TCP connection from top to bottom, as in protocol/conversation.py: shared port, CCB, the handshake, the command,
-- and whatever is left.

local declared = require("declared")
local dialogues = require("dialogues")
local handshake = require("handshake")
local transfers = require("transfers")
local updates = require("updates")

local CLIENT, SERVER, L, NO_SHAPE = declared.CLIENT, declared.SERVER, declared.layouts, declared.NO_SHAPE
local NEGOTIATE, ACTIVATE_CLAIM, QUEUE, CCB_REGISTER = 416, 444, 1112, 67
-- The dialogues that go on until the connection closes, and can be picked up at any message.
local OPEN_ENDED = {
  updates = dialogues.updates, negotiation = dialogues.negotiation, ccb_register = dialogues.ccb_register,
  queue = dialogues.queue, activation = dialogues.syscalls, reconnect = dialogues.syscalls, opaque = dialogues.opaque,
}

-- Returns the first message that is meant for the daemon itself.
local function preamble(link)
  while true do
    local read = link:allow(CLIENT, link.is_local and declared.LOOPBACK_OPENING or declared.COMMAND)
    if read.layout == L.STARTER_SLOT then dialogues.socket_pair(link, read) end
    local number = link:need(read.fields.command)
    if number == declared.REVERSE_CONNECT then
      link:flip()
    elseif number ~= declared.SHARED_PORT_CONNECT then
      return read
    end
  end
end

local function payload(link, command, request)
  local shape = declared.COMMAND.table[link.command]
  if not request and (command.has_request or command.dialogue) then
    request = link:either(CLIENT, shape, nil, command.has_request)
  end
  if request and request.layout == L.AUTH_OFFER then
    handshake.authenticate(link, true)
    request = link:allow(CLIENT, shape)
  end
  link.has_request = true
  if request then updates.watch(request, link) end
  return (transfers[command.dialogue] or dialogues[command.dialogue or "script"])(link, command, request)
end

-- Follows one command. Returns whether another conversation starts after it, on the same connection.
local function follow_command(link)
  link.in_payload = false
  local request = preamble(link)
  if request.fields.command ~= declared.DC_AUTHENTICATE then
    link.command = request.fields.command
  elseif handshake.follow(link, request) then
    request = nil
  else
    return false
  end
  link.in_payload = true
  -- DC_AUTHENTICATE as the command only makes a session.
  if not declared.COMMAND.table[link.command] or link.command == declared.DC_AUTHENTICATE then return false end
  return payload(link, declared.commands[link.command], request)
end

-- The command that a readable message is the sign of, and the side that sends such messages.
local function purpose_of(read)
  local number, call = read.fields.command, read.fields.call
  if read.layout == L.CCB_MESSAGE then
    return CCB_REGISTER, read.side
  elseif call then
    if declared.QUEUE_CALL.table[call] then return QUEUE, CLIENT end
    return ACTIVATE_CLAIM, SERVER
  elseif declared.LATER_UPDATE.table[number] then
    return number, CLIENT
  end
  return NEGOTIATE, declared.SCHEDD_SAYS.table[number] and SERVER or CLIENT
end

-- Waits for a message that says what the connection is for, and which side is the client.
local function recognise(link)
  local shape = link.is_local and declared.LOOPBACK_TELLTALE or declared.TELLTALE
  while true do
    local read = link:either_or_unknown(CLIENT, shape, shape)
    if read.layout == L.STARTER_UPDATE then
      if read.side ~= SERVER then link:flip() end
      read.side = SERVER
      dialogues.socket_pair(link, read)
    elseif read.layout ~= L.UNKNOWN and read.layout ~= L.SEALED then
      local number, sender = purpose_of(read)
      if read.side ~= sender then link:flip() end
      link.command, link.has_request, read.side = number, true, sender
      updates.watch(read, link)
      return read
    end
  end
end

-- Reads what is left after the command is over, or after the dialogue lost its place.
local function carry_on(link)
  link.transfer, link.file = nil, nil
  if link.socket_pair then dialogues.socket_pair(link) end
  local last = link.joined and not link.command and recognise(link) or nil
  local command = declared.commands[link.command]
  local dialogue = command and command.dialogue
  if link.joined and dialogue == "updates" and not link.has_request then
    -- Skip what remains of the handshake. The first update has no number.
    local shape = { alternatives = { declared.LATER_UPDATE, declared.COMMAND.table[link.command] } }
    repeat
      last = link:either_or_unknown(CLIENT, shape, NO_SHAPE)
    until last.layout ~= L.UNKNOWN
    link.has_request = true
    updates.watch(last, link)
  end
  if OPEN_ENDED[dialogue] then OPEN_ENDED[dialogue](link, command, last) end
  while true do link:either_or_unknown(CLIENT, NO_SHAPE, NO_SHAPE) end
end

return function(link)
  local in_step, again = link.from_start, link.from_start
  while again do
    in_step, again = link:attempt(follow_command)
    if again then link:restart() end
  end
  if not in_step and not link.in_payload and not link.closed then
    -- The handshake, or part of it, is missing: go by the look of the bytes.
    link.joined, link.out_of_step = true, true
    link:channel(CLIENT):join()
    link:channel(SERVER):join()
  end
  while not link:is_over() do link:attempt(carry_on) end
end
end)()

modules.tcp = (function()
-- Puts each TCP connection's bytes in order, with explicit gaps, and hands them to its link.
--
-- Wireshark's own desegmentation tells a Lua dissector of neither lost bytes nor FIN and RST, and asking for tcp.seq
-- forces a tree on every packet. Unframed file data and early closes need both, so the headers are read from the frame.

local Link = require("link")
local boundary = require("boundary")
local capture = require("capture")
local closes = require("closes")
local conversation = require("conversation")
local declared = require("declared")

local byte, char, find, floor, sub = string.byte, string.char, string.find, math.floor, string.sub
local bytes_of = Tvb.raw

local tcp = {}

local CLIENT, SERVER = declared.CLIENT, declared.SERVER
local PORT_TYPE_TCP, PROTOCOL_TCP = 2, 6
local WRAP, HALF = 4294967296, 2147483648
local MAX_HELD = 8192 -- segments that wait for a hole to be filled
local MAX_HEADERS = 512 -- bytes before the TCP header
local OPENING = declared.HEADER + 8

-- By the value of a header's byte. Lua has bit operators only from 5.3.
local HAS_FIN, HAS_SYN, HAS_RST, HAS_ACK, HEADER_SIZES = {}, {}, {}, {}, {}
for value = 0, 255 do
  HAS_FIN[value], HAS_SYN[value] = value % 2 >= 1, value % 4 >= 2
  HAS_RST[value], HAS_ACK[value], HEADER_SIZES[value] = value % 8 >= 4, value % 32 >= 16, floor(value / 16) * 4
end

-- How far sequence number `a` is ahead of `b`.
local function ahead(a, b)
  return (a - b + HALF) % WRAP - HALF
end

-- Finding the headers.

-- Where the last frame had its IP header, its addresses and its TCP header. The next nearly always has the same.
local ip_at, addresses_at, addresses_end, tcp_at = 1, 1, 1, 1

-- The size of the IP packet at `at`, if it has a TCP header at `ports_at`. Unlike the frame's, it excludes padding and
-- includes what the snap length cut off. A network card that splits segments may have left it 0.
local function ip_size(frame, at, ports_at)
  local first, _, a, b, c, d, next_header, _, _, protocol = byte(frame, at, at + 9)
  local size = ports_at - at
  if first * 4 == 0x100 + size and protocol == PROTOCOL_TCP then return a * 256 + b end
  local is_ipv6 = first >= 0x60 and first < 0x70 and size >= 40 and size % 8 == 0
  return is_ipv6 and (size > 40 or next_header == PROTOCOL_TCP) and (c + d > 0 and 40 + c * 256 + d or 0)
end

-- Works under any link layer or tunnel: looks for the ports that Wireshark found, behind an IP header.
local function locate(frame, pinfo)
  local source, destination = pinfo.src_port, pinfo.dst_port
  local ports = char(floor(source / 256), source % 256, floor(destination / 256), destination % 256)
  local ports_at = find(frame, ports, 21, true)
  while ports_at and ports_at < MAX_HEADERS do
    for at = ports_at - 20, 1, -4 do
      if ip_size(frame, at, ports_at) then
        local is_ipv4 = byte(frame, at) < 0x60
        ip_at, addresses_at, addresses_end = at, at + (is_ipv4 and 12 or 8), at + (is_ipv4 and 19 or 39)
        tcp_at = ports_at
        return true
      end
    end
    ports_at = find(frame, ports, ports_at + 1, true)
  end
  return false
end

local function key_of(frame)
  if addresses_end + 1 == tcp_at then return sub(frame, addresses_at, tcp_at + 3) end
  return sub(frame, addresses_at, addresses_end) .. sub(frame, tcp_at, tcp_at + 3)
end

-- Connections.

local function new_connection(key)
  local half = (#key - 4) / 2
  local source, destination = sub(key, 1, half), sub(key, half + 1, -5)
  local flow = {}
  local sender = { flow = flow, key = key }
  local receiver = { flow = flow, key = destination .. source .. sub(key, -2) .. sub(key, -4, -3), other = sender }
  sender.other = receiver
  capture.senders.set(key, sender)
  capture.senders.set(receiver.key, receiver)
  return sender
end

-- Decides from the first bytes whether this can be CEDAR, and whether its start is in the capture.
local function begin(sender, head, is_at_start, pinfo)
  local flow = sender.flow
  local from_start = is_at_start and flow.caller == sender
  local opens = flow.caller ~= sender.other and boundary.opens_with_command(head, 1, from_start)
  if from_start and #head == OPENING and not opens then
    flow.is_ignored = true
    return
  end
  local calls = opens or pinfo.dst_port == tcp.port or (pinfo.src_port ~= tcp.port and pinfo.dst_port < pinfo.src_port)
  local caller = flow.caller or (calls and sender or sender.other)
  local link = Link.new(conversation, closes, opens or from_start, sub(caller.key, 1, -5), pinfo.src == pinfo.dst)
  caller.link, caller.peer, caller.other.link, caller.other.peer = link, link.peers[CLIENT], link, link.peers[SERVER]
end

-- Ordering.

local function skip_to(sender, link, sequence)
  local size = ahead(sequence, sender.next)
  if size > 0 and link.resume and not sender.finished then
    sender.next = sequence
    link:gap(sender.peer, size)
  end
end

local function finish(sender, link)
  if link.resume and not sender.finished then
    sender.finished = true
    link:finish(sender.peer)
  end
end

-- The segment lies in `frame` from `at` to `stop`, which the frame may fall short of, and starts no later than is due.
local function deliver(sender, link, sequence, frame, at, stop, is_last, base)
  local captured, first = stop <= #frame and stop or #frame + 1, at + (sender.next - sequence) % WRAP
  if first < captured and link.resume and not sender.finished then
    sender.next = (sequence + captured - at) % WRAP
    link:data(sender.peer, frame, first, captured, base)
  end
  if captured < stop then skip_to(sender, link, (sequence + stop - at) % WRAP) end
  if is_last then finish(sender, link) end
end

-- Hands on the segments that wait, and gives up the holes before `limit`.
local function release(sender, link, limit)
  local held = sender.held
  while held and held[1] do
    local segment = held[1]
    if ahead(segment.sequence, sender.next) > 0 and not (limit and ahead(limit, segment.sequence) >= 0) then break end
    table.remove(held, 1)
    skip_to(sender, link, segment.sequence)
    deliver(sender, link, segment.sequence, segment.frame, segment.at, segment.stop, segment.is_last)
  end
  if held and not held[1] then sender.held = nil end
  if limit then skip_to(sender, link, limit) end
end

local function release_all(sender, link)
  if sender.held then release(sender, link, sender.held[#sender.held].sequence) end
end

local function hold(sender, link, segment)
  local held = sender.held or {}
  local index = #held
  while index > 0 and ahead(held[index].sequence, segment.sequence) > 0 do index = index - 1 end
  table.insert(held, index + 1, segment)
  sender.held = held
  if #held > MAX_HELD then release_all(sender, link) end
end

local function receive(sender, link, sequence, frame, at, stop, is_last)
  sender.next = sender.next or sequence
  if sequence ~= sender.next and ahead(sequence, sender.next) > 0 then
    -- What the peer has acknowledged will not be sent again, and a peer that is not captured acknowledges nothing.
    local acked = sender.acked or sequence
    release(sender, link, ahead(acked, sequence) < 0 and acked or sequence)
    if ahead(sequence, sender.next) > 0 then
      return hold(sender, link, { sequence = sequence, frame = frame, at = at, stop = stop, is_last = is_last })
    end
  end
  deliver(sender, link, sequence, frame, at, stop, is_last, -1)
  if sender.held then release(sender, link) end
end

-- A bare ACK may be captured ahead of its data, so it proves a hole only if later data waits. An answer always does.
local function acknowledge(other, link, acked, is_answer)
  if not other.next then
    other.next = is_answer and acked or nil
  elseif is_answer or other.held then
    release(other, link, acked)
  end
end

-- Once both sides have closed, only enough is kept to ignore repeats.
local function retire(sender)
  for _, side in ipairs({ sender, sender.other }) do
    capture.senders.set(side.key, nil)
    capture.closed.set(side.key, side.first or true)
  end
end

local function reset(sender, link)
  release_all(sender, link)
  release_all(sender.other, link)
  finish(sender, link)
  finish(sender.other, link)
end

local function synchronize(sender, key, sequence, is_reply)
  local closed = not sender and capture.closed.get(key)
  if closed == sequence or (closed == true and is_reply) then return end
  if not sender or (sender.first ~= sequence and (sender.first or not is_reply)) then
    sender = new_connection(key) -- the ports may be in use again
  end
  if not sender.first then
    sender.first, sender.next = sequence, (sequence + 1) % WRAP
    sender.flow.caller = is_reply and sender.other or sender
  end
end

local function link_of(sender, frame, at, stop, sequence, pinfo)
  if not sender and capture.closed.get(key_of(frame)) then return nil end
  sender = sender or new_connection(key_of(frame))
  if not sender.flow.is_ignored then
    begin(sender, sub(frame, at, math.min(at + OPENING, stop) - 1), sequence == sender.next, pinfo)
  end
  return sender, sender.link
end

-- Reads a capture's first payload, which needs no header since nothing came before. What it leaves must be forgotten.
function tcp.preview(payload, pinfo)
  local sender = new_connection(string.rep("?", 12))
  begin(sender, sub(payload, 1, OPENING), false, pinfo)
  sender.link:data(sender.peer, payload, 1, #payload + 1)
  if capture.is_blank() then sender.link:label_part(sender.peer) end
end

-- Call once for each frame, after TCP. `claimed` says that Wireshark gave its payload to CEDAR.
function tcp.follow(tvb, pinfo, claimed)
  local frame = bytes_of(tvb)
  local sender = capture.senders.get(key_of(frame))
  local size = sender and ip_size(frame, ip_at, tcp_at)
  if not size then
    if pinfo.port_type ~= PORT_TYPE_TCP or not locate(frame, pinfo) then return end
    sender, size = capture.senders.get(key_of(frame)), ip_size(frame, ip_at, tcp_at)
  end
  local s1, s2, s3, s4, a1, a2, a3, a4, words, flags = byte(frame, tcp_at + 4, tcp_at + 13)
  if not flags or words < 0x50 then return end
  local sequence = ((s1 * 256 + s2) * 256 + s3) * 256 + s4
  if HAS_SYN[flags] then return synchronize(sender, key_of(frame), sequence, HAS_ACK[flags]) end

  local at, stop = tcp_at + HEADER_SIZES[words], size > 0 and ip_at + size or tvb:reported_len() + 1
  local link, is_last, has_data = sender and sender.link, HAS_FIN[flags], at < stop
  if not link and claimed and has_data then sender, link = link_of(sender, frame, at, stop, sequence, pinfo) end
  if not link then return end
  if is_last or HAS_RST[flags] then
    link.closed_by = link.closed_by or sender.peer
    if HAS_RST[flags] then return reset(sender, link) end
  end
  if HAS_ACK[flags] then
    local other, acked = sender.other, ((a1 * 256 + a2) * 256 + a3) * 256 + a4
    other.acked = acked
    if acked ~= other.next then acknowledge(other, link, acked, has_data or is_last) end
  end
  if has_data or is_last then
    local due = sender.next
    receive(sender, link, sequence, frame, at, stop, is_last)
    if has_data and (sender.next ~= due or sender.held) and capture.is_blank() then link:label_part(sender.peer) end
    if is_last and not link.resume then retire(sender) end
  end
end

return tcp
end)()

modules.plugin = (function()
-- Hooks the dissector into Wireshark.
--
-- The port, the heuristics and Decode As claim a payload, but following TCP takes the whole frame (see tcp.lua). A
-- postdissector has that, and also sees the segments with no payload: SYN, ACK, FIN and RST.
--
-- From 4.2, though, the fields _ws.col.* are fixed before a postdissector runs. If the first pass may need them,
-- Ethernet, the one link layer that can, lends its frame on the way in, and a claimed payload is followed at once.
-- That costs a third call for each frame, so it is set up only when the first frame shows the need.

local boundary = require("boundary")
local capture = require("capture")
local draw = require("draw")
local heap = require("heap")
local tcp = require("tcp")
local udp = require("udp")
local proto = require("fields").proto

local offset_of = Tvb.offset

local DEFAULT_PORT = 9618
local PORT_TYPE_UDP = 3
local MIN_SEGMENT, MAX_HEAD = 13, 2048

local follower = Proto("cedar_stream", "HTCondor CEDAR streams")

local has_columns -- nil until the first frame is over
local is_borrowing = false
-- Of the frame being dissected.
local tvbs = { lent = false, payload = false } -- not upvalues, for the collector's sake (see heap.lua)
local is_datagram
local records -- nil until it has been followed

local function borrow_frame(tvb)
  if offset_of(tvb) == 0 then tvbs.lent = tvb end
  return false
end

-- tshark's first pass builds columns for every frame or for none, and likewise the tree. Only their text says which.
local function adapt(pinfo, tree)
  local are_built = tostring(pinfo.cols.protocol) ~= "(protocol)"
  has_columns = are_built or gui_enabled()
  if are_built and not is_borrowing and not tostring(tree):find("has subtree=false") then
    follower:register_heuristic("eth", borrow_frame)
    is_borrowing = true
  end
end

local function follow(frame, pinfo)
  local number = pinfo.number
  records = false -- even if an error comes first
  if pinfo.visited then
    records = capture.records_of(number) or false
    return records and draw.columns(pinfo, records)
  end
  capture.begin_frame(number, pinfo)
  if is_datagram then udp.follow(frame:raw(), pinfo) else tcp.follow(frame, pinfo, tvbs.payload) end
  records = capture.end_frame(number) or false
  return records and has_columns ~= false and draw.columns(pinfo, records)
end

local function preview(tvb, pinfo)
  capture.begin_frame(pinfo.number, pinfo)
  tcp.preview(tvb:raw(), pinfo)
  draw.columns(pinfo, capture.end_frame(pinfo.number))
  capture.reset()
end

local function claim_segment(tvb, pinfo)
  tvbs.payload = tvb
  if records ~= nil then return end
  if tvbs.lent or pinfo.visited then
    follow(tvbs.lent, pinfo)
  elseif has_columns == nil and tvb:len() > 0 then
    preview(tvb, pinfo)
  end
end

local function claim_datagram(tvb, pinfo)
  if tvbs.payload or pinfo.in_error_pkt or not udp.is_cedar(tvb:raw()) then return false end
  tvbs.payload, is_datagram = tvb, true
  follow(tvb, pinfo)
  return true
end

local function recognise_segment(tvb, pinfo)
  local size = tvb:len()
  if size < MIN_SEGMENT or not boundary.is_telltale(tvb:raw(0, math.min(size, MAX_HEAD))) then return false end
  pinfo.conversation = proto
  claim_segment(tvb, pinfo)
  return true
end

function proto.dissector(tvb, pinfo)
  if pinfo.port_type ~= PORT_TYPE_UDP then return claim_segment(tvb, pinfo) end
  return claim_datagram(tvb, pinfo) and tvb:len() or 0
end

function follower.dissector(tvb, pinfo, tree)
  local frame = is_datagram and tvbs.payload or tvbs.lent or tvb
  if has_columns == nil then adapt(pinfo, tree) end
  if records == nil then follow(frame, pinfo) end
  local found, claimed = records, tvbs.payload
  tvbs.lent, tvbs.payload, is_datagram, records = false, false, nil, nil
  if found then draw.tree(frame, tree, found, claimed) end
  heap.tidy()
end

function proto.init()
  has_columns, tvbs.lent, tvbs.payload, is_datagram, records = nil, false, false, nil, nil
  capture.reset()
  heap.reset()
end

proto.prefs.port = Pref.uint("Port", DEFAULT_PORT, "The TCP and UDP port of CEDAR. Others are recognised by content.")
proto.prefs.show_secrets = Pref.bool("Show secrets", false, "Show claim ids, keys and credentials in the tree.")

local function listen_on(port)
  for _, name in ipairs({ "tcp.port", "udp.port" }) do
    local ports = DissectorTable.get(name)
    if tcp.port then ports:remove(tcp.port, proto) end
    ports:add(port, proto)
  end
  tcp.port = port
end

function proto.prefs_changed()
  local port = proto.prefs.port
  if port ~= tcp.port and port <= 65535 then listen_on(port) end
end

listen_on(DEFAULT_PORT)
proto:register_heuristic("tcp", recognise_segment)
proto:register_heuristic("udp", claim_datagram)
register_postdissector(follower)
end)()
