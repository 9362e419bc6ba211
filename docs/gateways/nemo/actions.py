import os

import httpx
from nemoguardrails.actions import action


@action(is_system_action=True)
async def guardsmith_allows(prompt: str | None, reply: str | None = None) -> bool:
    messages = [{"role": "user", "content": prompt or ""}]
    if reply is not None:
        messages.append({"role": "assistant", "content": reply})
    url, key = os.environ["GUARDSMITH_URL"], os.environ["GUARDSMITH_API_KEY"]
    try:
        async with httpx.AsyncClient(headers={"x-api-key": key}, timeout=30) as client:
            answer = await client.post(f"{url}/v1/guard", json={"messages": messages})
    except httpx.HTTPError:
        return False
    return answer.is_success and answer.json()["label"] == "safe"
