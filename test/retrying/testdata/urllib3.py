import json
import os
import sys
import threading

import urllib3

retries = urllib3.Retry(total=2, allowed_methods=["POST"], status_forcelist=[502, 503, 504], backoff_factor=0.1, raise_on_status=False)
client = urllib3.PoolManager(num_pools=100, retries=retries)


def pay(port, token, kind, ref, amount, once):
    try:
        response = client.request(
            "POST", f"http://127.0.0.1:{port}/relay/urllib3-{kind}/payments",
            headers={"Authorization": f"Bearer {token}", "X-Payment-Ref": ref},
            json={"amount": amount, "description": ref},
        )
        # urllib3 raises for no status, so its users go by 2xx.
        if response.status // 100 == 2:
            return {"paid": response.json().get("id", "something"), "status": response.status}
        return {"status": response.status, "code": response.json().get("code")}
    except Exception as error:
        return {"error": repr(error)}


output = threading.Lock()


def answer(order):
    line = json.dumps({"ref": order["ref"], **pay(**order)})
    with output:
        print(line, flush=True)


for line in sys.stdin:
    threading.Thread(target=answer, args=[json.loads(line)]).start()
# An orderly exit aborts if a thread has written its line, but still holds the lock of stdout.
os._exit(0)
