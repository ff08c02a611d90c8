// IndexedDB commits a transaction once it has no pending request, so a crash during one would commit a partial write.
import { addCrashListener } from "./core";

export function abortWritesOnCrash(): void {
  const writeTransactions = new Set<IDBTransaction>();
  // The core's IndexedDB library does not expose its transactions.
  const originalTransaction = IDBDatabase.prototype.transaction;
  IDBDatabase.prototype.transaction = function (...options) {
    const transaction = originalTransaction.apply(this, options);
    if (transaction.mode === "readwrite") {
      writeTransactions.add(transaction);
      for (const eventType of ["complete", "abort"])
        transaction.addEventListener(eventType, () => writeTransactions.delete(transaction));
    }
    return transaction;
  };
  addCrashListener(() => {
    for (const transaction of writeTransactions) {
      try {
        transaction.abort();
      } catch {
        // The transaction is complete and already committing.
      }
    }
  });
}
