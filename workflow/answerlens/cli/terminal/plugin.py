"""A logger plugin for Snakemake that exists only in this process."""

from collections.abc import Callable
from logging import LogRecord
from types import ModuleType

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

NAME = "answerlens"


def register_logger(hear: Callable[[LogRecord], None]) -> str:
    """Returns the name, for `--logger`, of a plugin that hands every record to `hear`."""

    class Forwarder(LogHandlerBase):
        writes_to_stream = True  # so Snakemake's own handler stays off
        writes_to_file = has_filter = has_formatter = needs_rulegraph = False

        def emit(self, record: LogRecord) -> None:
            try:
                record.text = self.format(record)
                hear(record)
            except Exception:
                self.handleError(record)

    registry = LoggerPluginRegistry()
    module = ModuleType(registry.module_prefix + NAME)
    vars(module)["LogHandler"] = Forwarder
    registry.register_plugin(module.__name__, module)
    return NAME
