"""Another app with the page inside it. It takes the workspaces' folder and its port from `driving.Server`."""

import os

import gradio as gr
import uvicorn
from fastapi import FastAPI

from icem_guard.ui import build

if __name__ == "__main__":
    port = int(os.environ["GRADIO_SERVER_PORT"])
    page = build(llm="missing.gguf", device="cpu", workspaces=os.environ["ICEM_WORKSPACES"])
    uvicorn.run(gr.mount_gradio_app(FastAPI(), page, "/icem", run_history=False), port=port, access_log=False)
