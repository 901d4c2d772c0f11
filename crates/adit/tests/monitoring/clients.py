"""Reads live miners with pyasic and xmrig-api.

Usage: clients.py API_PORT HTTP_PORT PORT_WITHOUT_TOKEN TOKEN
"""

import asyncio
import sys

from pyasic.rpc.cgminer import CGMinerRPCAPI
from xmrig import XMRigAPI


class ReadOnlyClient(XMRigAPI):
    """The stock client insists on /2/config, which a read-only port refuses."""

    def get_all_responses(self) -> bool:
        return self.get_endpoint("summary")


async def read_sgminer(port: int) -> None:
    api = CGMinerRPCAPI("127.0.0.1", port=port)
    summary = (await api.summary())["SUMMARY"][0]
    assert summary["Accepted"] > 0 and summary["MHS av"] > 0, summary
    both = await api.multicommand("summary", "devs")
    assert both["devs"][0]["DEVS"][0]["Total MH"] == both["summary"][0]["SUMMARY"][0]["Total MH"], both
    assert (await api.pools())["POOLS"][0]["User"] == "wallet"
    assert (await api.version())["VERSION"][0]["API"] == "4.0"


def read_xmrig(port: str, port_without_token: str, token: str) -> None:
    api = XMRigAPI("rig", "127.0.0.1", port, access_token=token)
    assert api.sum_good_shares > 0 and api.sum_worker_id == 'a"b\\c|d', api.summary
    assert (api.sum_algorithm, api.sum_donate_level, api.be_cpu_enabled) == ("sha256d", 0, True)
    assert len(api.sum_best_results) == 10 and api.sum_hashrate_15m is None, api.summary
    for action, paused in [("pause", True), ("resume", False), ("stop", True)]:
        api.perform_action(action)
        api.get_endpoint("summary")
        assert api.sum_paused is paused, action
    assert ReadOnlyClient("rig", "127.0.0.1", port_without_token).sum_restricted is True


asyncio.run(read_sgminer(int(sys.argv[1])))
read_xmrig(*sys.argv[2:])
