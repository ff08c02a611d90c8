use futures::{StreamExt, stream};
use margay::{
    domain::{Error, ErrorCode},
    host::{
        BlobStore, RecordStore, WriteOperation,
        web::{IndexedDbRecordStore, OpfsBlobStore},
    },
    store::FORMAT_VERSION,
};
use rexie::{ObjectStore, Rexie};
use wasm_bindgen_test::wasm_bindgen_test;

fn create_put(key: &str, value: &str) -> WriteOperation {
    WriteOperation::Put { key: key.into(), value: value.into() }
}

#[wasm_bindgen_test]
async fn a_batch_applies_in_order_and_ranges_exclude_their_end() {
    let records = IndexedDbRecordStore::open("ranges", FORMAT_VERSION);
    let create_range = || "a/".to_owned().."a0".to_owned();
    records.write(vec![create_put("a/1", "old"), create_put("a/9", "old"), create_put("a0", "outside")]).await.unwrap();
    let batch = vec![
        WriteOperation::DeleteRange(create_range()),
        create_put("a/2", "二"),
        create_put("a/1", "😀"),
        create_put("a/3", ""),
        WriteOperation::Delete("a/3".into()),
    ];
    records.write(batch).await.unwrap();

    let reopened = IndexedDbRecordStore::open("ranges", FORMAT_VERSION);
    assert_eq!(reopened.list_values(create_range(), None).await.unwrap(), ["😀", "二"]);
    assert_eq!(reopened.list_keys(create_range(), Some(1)).await.unwrap(), ["a/1"]);
    assert_eq!(reopened.get("a0").await.unwrap().as_deref(), Some("outside"));
    assert_eq!(reopened.get("a/9").await.unwrap(), None);
}

#[wasm_bindgen_test]
async fn failed_batch_is_rolled_back() {
    let records = IndexedDbRecordStore::open("atomic", FORMAT_VERSION);
    let reversed_range_delete = WriteOperation::DeleteRange("z".into().."a".into());
    assert_eq!(
        records.write(vec![create_put("k", "v"), reversed_range_delete]).await.unwrap_err().code,
        ErrorCode::StorageError
    );
    assert_eq!(records.get("k").await.unwrap(), None);
}

#[wasm_bindgen_test]
async fn streamed_batches_commit_in_one_transaction() {
    let records = IndexedDbRecordStore::open("streamed", FORMAT_VERSION);
    for (last_batch, expected_count) in [(Err(Error::storage("Gone.")), 0), (Ok(vec![create_put("c", "3")]), 3)] {
        let delay_batch = async |batch| OpfsBlobStore.list_names().await.and(batch);
        let batches = stream::iter([Ok(vec![create_put("a", "1")]), Ok(vec![create_put("b", "2")]), last_batch])
            .then(delay_batch);
        assert_eq!(records.write_batches(batches.boxed_local()).await.is_ok(), expected_count > 0);
        assert_eq!(records.list_keys("a".into().."z".into(), None).await.unwrap().len(), expected_count);
    }
}

#[wasm_bindgen_test]
async fn newer_format_database_is_rejected_unmodified() {
    let create_newer_builder = || Rexie::builder("newer").version(FORMAT_VERSION + 1);
    create_newer_builder().add_object_store(ObjectStore::new("future")).build().await.unwrap().close();
    let error =
        IndexedDbRecordStore::open("newer", FORMAT_VERSION).write(vec![create_put("k", "v")]).await.unwrap_err();
    assert!(error.message.contains("newer Margay"), "{error}");
    assert_eq!(create_newer_builder().build().await.unwrap().store_names(), ["future"]);
}

#[wasm_bindgen_test]
async fn blob_bytes_round_trip() {
    let bytes: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    OpfsBlobStore.write("blob", &bytes).await.unwrap();
    assert_eq!(OpfsBlobStore.read("blob").await.unwrap(), Some(bytes));
    assert_eq!(OpfsBlobStore.list_names().await.unwrap(), ["blob"]);
    for _ in 0..2 {
        OpfsBlobStore.delete("blob").await.unwrap();
    }
    assert_eq!(OpfsBlobStore.read("blob").await.unwrap(), None);
}
