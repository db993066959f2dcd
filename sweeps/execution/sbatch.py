"""What a Slurm job asks for: sbatch's options, and the variables that would override them."""

from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]

# The names below are sbatch's options, with underscores.
_OPTION_OF_SETTING = {"timeout_min": "time", "mem_gb": "mem"}
_OPTION_OF_VARIABLE = {"TIMELIMIT": "time", "MEM_PER_NODE": "mem", "ARRAY_INX": "array"}
# These options are always ours, since finding a job, its log and its warning depends on them.
_ALWAYS_OURS = {"array", "error", "job_name", "open_mode", "output", "signal", "time", "wait"}
# Sites often set these to NONE. A job would then lose its data, its cache and its share of a GPU.
_EXPORT_VARIABLES = {"SBATCH_EXPORT", "SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}
_ALTERNATIVES = [
    {"mem", "mem_per_cpu", "mem_per_gpu"},
    {"gpus", "gpus_per_node", "gpus_per_task", "gres"},
    {"cpus_per_task", "cpus_per_gpu"},
    {"requeue", "no_requeue"},
]


def resources(given: Mapping[str, Any], gpu: bool, runs: int) -> Settings:
    """The settings for a job of so many runs, which needs a GPU or must not take one."""
    settings = dict(given)
    cpu_partition = settings.pop("cpu_partition", None)
    extra = settings["additional_parameters"] = dict(settings.get("additional_parameters", {}))
    if clusters := settings.pop("clusters", None):
        extra["clusters"] = clusters
    if "no_requeue" not in _options(settings):
        # Without this option, a site with JobRequeue=0 refuses to requeue a job at its time limit.
        extra["requeue"] = True
    if gpu:
        _ask_for_gpu(settings)
    else:
        _leave_gpus_out(settings)
        if cpu_partition:
            settings["partition"] = cpu_partition
            # The constraint names a kind of GPU node.
            settings.pop("constraint", None)
    if runs > 1 and "cpus_per_gpu" not in _options(settings):
        # Each run keeps a core busy with launching kernels.
        settings["cpus_per_task"] = max(settings.get("cpus_per_task", 1), runs)
    return settings


def without_overriding_variables(
    environment: Mapping[str, str], given: Mapping[str, Any], gpu: bool
) -> dict[str, str]:
    """The environment, less each SBATCH_ variable that would beat one of the launcher's settings.

    submitit writes the settings into a script, and sbatch prefers its variables to a script.
    """
    ours = _options(given) | _ALWAYS_OURS | {"requeue"}
    if not gpu and given.get("cpu_partition"):
        ours |= {"partition", "constraint"}
    ours = ours.union(*(group for group in _ALTERNATIVES if group & ours))

    def overrides_a_setting(name: str, value: str) -> bool:
        if name in _EXPORT_VARIABLES:
            return True
        if name == "SLURM_CLUSTERS":
            return "clusters" in ours
        if not name.startswith("SBATCH_"):
            return False
        suffix = name.removeprefix("SBATCH_")
        option = _OPTION_OF_VARIABLE.get(suffix, suffix.lower())
        is_for_gpus = "gpu" in option or (option == "gres" and "gpu" in value)
        return option in ours or (is_for_gpus and not gpu)

    return {
        name: value for name, value in environment.items() if not overrides_a_setting(name, value)
    }


def clusters(given: Mapping[str, Any], environment: Mapping[str, str]) -> str | None:
    """Where sbatch will send the jobs, if not to this machine's own cluster."""
    named = (
        given.get("clusters")
        or given.get("additional_parameters", {}).get("clusters")
        or environment.get("SBATCH_CLUSTERS")
        or environment.get("SLURM_CLUSTERS")
    )
    return str(named) if named else None


def _options(settings: Mapping[str, Any]) -> set[str]:
    keys = [*settings, *settings.get("additional_parameters", {})]
    return {_OPTION_OF_SETTING.get(key, key.replace("-", "_")) for key in keys}


def _ask_for_gpu(settings: Settings) -> None:
    gres = f"{settings.get('gres')} {settings['additional_parameters'].get('gres')}"
    if "gpu" not in gres and not any(key.startswith("gpus") for key in _options(settings)):
        settings["gpus_per_node"] = 1
    if settings.get("gpus_per_node") == 0:
        del settings["gpus_per_node"]


def _leave_gpus_out(settings: Settings) -> None:
    for group in (settings, settings["additional_parameters"]):
        for key in [key for key in group if "gpu" in key]:
            del group[key]
        if gres := ",".join(x for x in group.pop("gres", "").split(",") if "gpu" not in x):
            group["gres"] = gres
