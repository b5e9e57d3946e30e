"""A pool in which every place that can hold a secret holds a made-up one: MARKED_ and the name of the place."""

import time

from ..network import address
from ..pool import USER
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, SCHEDD

_STARTD = "ep1.pool.example"
_WEB = f"{address('desk')}:8000"
_CONFIG = """
NUM_CPUS = 4
SITE_PASSWORD = "MARKED_daemon_attribute"
STARTD_ATTRS = SITE_PASSWORD
SCHEDD_ATTRS = SITE_PASSWORD
SITE_NOTE = MARKED_config_value
STARTER_JOB_ENVIRONMENT = "SITE=MARKED_starter_environment"
ENABLE_RUNTIME_CONFIG = true
SETTABLE_ATTRS_ADMINISTRATOR = SITE_NOTE
SEC_CREDENTIAL_DIRECTORY_OAUTH = $(LOCAL_DIR)/oauth
"""
_CHIRP = "/usr/libexec/condor/condor_chirp"
_SCRIPT = f"""
echo MARKED_streamed_output; echo MARKED_output_file > result.txt
{_CHIRP} set_job_attr SessionToken '"MARKED_chirp_set"'
{_CHIRP} set_job_attr_delayed ChirpPassword '"MARKED_chirp_delayed"'
{_CHIRP} get_job_attr DB_PASSWORD
{_CHIRP} ulog 'logging in with password=MARKED_chirp_ulog'
{_CHIRP} fetch input.txt copy.txt
"""
_WORKING_JOB = f"""
arguments = --login MARKED_arguments $$(SITE_PASSWORD) $$(Memory)
environment = "LOGIN=MARKED_environment MEMORY=$$(Memory)"
input = input.txt
stream_output = true
want_io_proxy = true
+OAuthServicesNeeded = "vault"
transfer_input_files = http://bob:MARKED_url_password@{_WEB}/web.txt, http://MARKED_url_user@{_WEB}/signed.txt?sig=MARKED_url_query
transfer_output_files = result.txt
job_machine_attrs = SITE_PASSWORD
job_ad_information_attrs = DB_PASSWORD
requirements = TARGET.SITE_PASSWORD =!= "MARKED_requirements"
+DB_PASSWORD = "MARKED_own_password"
+Command = "upload --api-key MARKED_own_option"
+ApiKey = "MARKED_own_key"
+githubtoken = "MARKED_own_token"
+AWS_SECRET_ACCESS_KEY = "MARKED_own_secret"
+Passphrases = {{ "MARKED_own_list" }}
+Login = [ User = "bob"; Passwd = strcat("a", "MARKED_nested"); Keys = [ Secret = {{ "MARKED_nested_list" }} ] ]
+Database = "host=db user=bob password=MARKED_connection_string"
+Mirror = "bob:MARKED_bare_url@mirror.example/data"
+Header = "Authorization: Bearer MARKED_bearer"
+Identity = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJib2IifQ.MARKED_token_signature"
+Settings = "TUFSS0VEX2Jhc2U2NCBpcyB3aGF0IHRoaXMgc2V0dGluZ3MgZmlsZSBob2xkcwo="
+MyProxyPassword = "MARKED_myproxy"
+PreArguments = "MARKED_pre_arguments"
+PostEnv = "LOGIN=MARKED_post_environment"
"""
# These are submitted on hold, since the lab has no cloud, batch system, registry or Java.
_HELD_JOBS = (
    """universe = grid
    grid_resource = ec2 https://bob:MARKED_grid_resource@ec2.example/
    ec2_access_key_id = input.txt
    ec2_secret_access_key = input.txt
    ec2_ami_id = ami-1
    ec2_user_data = MARKED_ec2_user_data
    ec2_parameter_names = Login
    ec2_parameter_Login = MARKED_ec2_parameter""",
    """universe = grid
    grid_resource = gce https://gce.example/ project zone
    gce_image = image
    gce_machine_type = small
    gce_metadata = login=MARKED_gce_metadata""",
    """universe = grid
    grid_resource = batch slurm
    batch_extra_submit_args = --export=MARKED_batch_arguments
    +remote_Environment = "LOGIN=MARKED_remote_environment"
    +remote_remote_Args = "MARKED_remote_arguments" """,
    """universe = java
    arguments = Main
    java_vm_args = -Dlogin=MARKED_java
    env = LOGIN=MARKED_old_environment""",
    """docker_image = bob:MARKED_registry@registry.example/image
    tool_daemon_cmd = job.sh
    tool_daemon_arguments = MARKED_tool_daemon
    output_destination = https://bob:MARKED_odd/p@ss#word@store.example/out
    checkpoint_destination = s3://store.example/saved?X-Amz-Signature=MARKED_checkpoint
    transfer_output_remaps = "a = davs://bob:MARKED_remap@store.example/a; b = https://store.example/b?MARKED_remap_query"
    """,
)
_FAILING_JOBS = (
    f"transfer_input_files = http://bob:MARKED_failed_password@{_WEB}/gone?token=MARKED_failed_query",
    "executable = /nowhere\ntransfer_executable = false\narguments = --login MARKED_failed_arguments",
)


@scenario(FEW_UPDATES, _CONFIG)
def marked_secrets(p: RecordedPool) -> None:
    """Made-up secrets are put in submit files, URLs, credentials, queries and configuration. One job completes, and
    two are held with a secret in the reason; `-i any` on the access point."""
    p.add("ap", "DAEMON_LIST = $(DAEMON_LIST) CREDD")
    p.begin("cm", "ap", "ep1", "desk", on="ap")
    p.put("web.txt", b"", "desk")
    p.put("signed.txt", b"", "desk")
    p.spawn("desk", "exec python3 -m http.server 8000 >/dev/null 2>&1")
    p.ready()
    p.put("input.txt", b"MARKED_input_file\n")
    _store_credentials(p)
    p.submit(_SCRIPT, _WORKING_JOB)
    p.job("Job terminated")
    for count, lines in enumerate(_FAILING_JOBS, 1):
        p.submit("true", lines)
        p.job("Job was held", count)
    for lines in _HELD_JOBS:
        p.submit("true", f"hold = true\n{lines}")
    p.submit(
        "true",
        "hold = true\nmax_materialize = 1\narguments = MARKED_digest $(Item)",
        queue="Item in (MARKED_item, MARKED_other_item)",
    )
    _use_tools(p)
    time.sleep(2)


def _store_credentials(p: RecordedPool) -> None:
    """No credential monitor runs, so this also writes the access token that one would make."""
    p.put("refresh.json", b'{"refresh_token": "MARKED_refresh_token"}')
    p.sh("ap", f"mkdir -p -m 700 ../oauth ../oauth/{USER}")
    p.sh("ap", f"umask 077; echo MARKED_access_token > ../oauth/{USER}/vault.use")
    p.sh("ap", "timeout 3 condor_store_cred add-oauth -s vault -i refresh.json", USER, check=False)


def _use_tools(p: RecordedPool) -> None:
    p.put("flow.dag", b'JOB node job.sub\nVARS node login="MARKED_dag_variable"\n')
    p.tools(
        "ap",
        "condor_submit_dag -no_submit -insert_env LOGIN=MARKED_dag_environment flow.dag",
        "condor_submit -append hold=true flow.dag.condor.sub",
        "condor_qedit 2.0 VaultToken '\"MARKED_qedit\"'",
        "condor_qedit -constraint 'VaultToken == \"MARKED_qedit_constraint\" || ClusterId == 2' Pwd '\"MARKED_pwd\"'",
        "condor_q -constraint 'regexp(\"MARKED_query\", Environment)'",
        "condor_q -long",
        f"condor_history -name {SCHEDD} -long 1.0",
        user=USER,
    )
    p.tools(
        "ap",
        f"condor_config_val -name {_STARTD} -startd SITE_NOTE",
        f"condor_config_val -name {_STARTD} -startd -dump SITE_",
        f"condor_config_val -name {_STARTD} -startd -rset 'SITE_NOTE = MARKED_config_set'",
        "condor_status -long",
        "condor_token_fetch -type collector -lifetime 60",
    )
