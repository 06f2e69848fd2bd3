"""A route that takes an upload and does nothing, on the same stack as the service."""

from fastapi import FastAPI, Request

app = FastAPI()


@app.post("/{path:path}")
async def discard(request: Request) -> dict:
    async for _ in request.stream():
        pass
    return {}
