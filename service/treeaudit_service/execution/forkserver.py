"""The warm process that workers are forked from. This module stays quick to import."""

import multiprocessing
import multiprocessing.forkserver

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["treeaudit_service.execution.preload"])


def start_forkserver() -> None:
    multiprocessing.forkserver.ensure_running()
