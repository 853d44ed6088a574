"""Money moves between accounts while ranges split and the server is killed. None is ever lost."""

import http.client
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from harness import wait_until

BANKS = [f"bank{n}" for n in range(8)]
ACCOUNTS = list("abcd")
OPENING = 100
ATOMIC = {"x-ms-cosmos-is-batch-request": True, "x-ms-cosmos-batch-atomic": True}
TRANSFER = """
function (source, target, amount, receipt) {
  const docs = `${__.getAltLink()}/docs/`;
  const change = (id, by, then) => __.readDocument(docs + id, (error, item) => {
    if (error) throw error;
    item.balance += by;
    __.replaceDocument(item._self, item, then);
  });
  change(target, amount, () => change(source, -amount, (error, left) => {
    if (error || left.balance < 0) throw new Error("overdrawn");
    __.createDocument(__.getSelfLink(), receipt);
  }));
}"""


class Banks:
    """Each transfer also files a receipt, so the balances can be worked out from those alone."""

    def __init__(self, rest):
        self.rest, self.path = rest, rest.create_container()
        self.docs = f"{self.path}/docs"
        self.acknowledged = {"procedure": [], "batch": []}
        self.refused, self.audits = [], []
        rest.post(f"{self.path}/sprocs", {"id": "transfer", "body": TRANSFER}).expect(201)
        for bank in BANKS:
            for name in ACCOUNTS:
                account = {"id": name, "pk": bank, "balance": OPENING}
                rest.post(self.docs, account, pk=bank).expect(201)

    def transfer(self, how, chance):
        bank, (source, target) = chance.choice(BANKS), chance.sample(ACCOUNTS, 2)
        move = [source, target, chance.randint(1, 80)]
        receipt = {"id": f"{chance.getrandbits(64):x}", "pk": bank, "move": move}
        if how == "procedure":
            reply = self.rest.post(f"{self.path}/sprocs/transfer", [*move, receipt], pk=bank)
            overdrawn = reply.status == 400 and b"overdrawn" in reply.body
        else:
            reply = self.rest.post(self.docs, self.batch(*move, receipt), ATOMIC, pk=bank)
            overdrawn = reply.status == 207 and reply.json[1]["statusCode"] == 412
        if overdrawn:
            self.refused.append(receipt["id"])
        else:
            reply.expect(200)
            self.acknowledged[how].append(receipt["id"])

    @staticmethod
    def batch(source, target, amount, receipt):
        def change(name, by):
            patch = {
                "condition": f"from c where c.balance >= {-by}",
                "operations": [{"op": "incr", "path": "/balance", "value": by}],
            }
            return {"operationType": "Patch", "id": name, "resourceBody": patch}

        filing = {"operationType": "Create", "resourceBody": receipt}
        return [change(target, amount), change(source, -amount), filing]

    def audit(self, how, chance):
        bank = chance.choice(BANKS)
        if how == "query":
            text = "SELECT * FROM c WHERE c.balance >= 0"
            accounts = self.rest.rows(self.path, text, pk=bank)
        else:
            headers = {"a-im": "Incremental Feed", "x-ms-max-item-count": -1}
            accounts = self.rest.get(self.docs, headers, pk=bank).expect(200).json["Documents"]
        assert sum(each.get("balance", 0) for each in accounts) == OPENING * len(ACCOUNTS)
        self.audits.append(how)

    def progress(self):
        return [len(each) for each in (*self.acknowledged.values(), self.audits)]

    def check_books(self):
        items = self.rest.rows(self.path)
        receipts = {item["id"]: item for item in items if "move" in item}
        assert all(set(ids) <= set(receipts) for ids in self.acknowledged.values())
        assert self.refused and not set(self.refused) & set(receipts)
        expected = {(bank, name): OPENING for bank in BANKS for name in ACCOUNTS}
        for receipt in receipts.values():
            source, target, amount = receipt["move"]
            expected[receipt["pk"], source] -= amount
            expected[receipt["pk"], target] += amount
        assert {(i["pk"], i["id"]): i["balance"] for i in items if "balance" in i} == expected


def test_transfers_keep_their_total_through_splits_and_kills(start_server):
    server = start_server("--no-throttle", durable=True)
    banks, done = Banks(server.rest), Event()

    def keep_on(seed, action, how):
        chance = random.Random(seed)
        while not done.is_set():
            try:
                action(how, chance)
            except (OSError, http.client.HTTPException):
                time.sleep(0.02)

    def reshape(how):
        return server.rest.post(f"/_admin{banks.path}/{how}")

    def let_everyone_work():
        goals = [count + 25 for count in banks.progress()]
        wait_until(
            lambda: (
                any(worker.done() and worker.result() for worker in workers)
                or all(now >= goal for now, goal in zip(banks.progress(), goals, strict=True))
            )
        )

    jobs = [(banks.transfer, "procedure"), (banks.transfer, "batch")] * 2
    jobs += [(banks.audit, "query"), (banks.audit, "feed")]
    with ThreadPoolExecutor(len(jobs) + 1) as pool:
        workers = [pool.submit(keep_on, seed, *job) for seed, job in enumerate(jobs)]
        try:
            for delay_s in (0.002, 0.005, 0.01, 0.03):
                let_everyone_work()
                reshape("split").expect(200)
                let_everyone_work()
                interrupted = pool.submit(reshape, "merge")
                time.sleep(delay_s)
                server.kill()
                interrupted.exception()
                server.start()
            let_everyone_work()
        finally:
            done.set()
    for worker in workers:
        worker.result()
    banks.check_books()
