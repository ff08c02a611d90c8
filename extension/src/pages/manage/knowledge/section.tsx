import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import type { KnowledgeCollectionRef, KnowledgeEntry, KnowledgeKind } from "../../../protocol/generated";
import { Button, OWNER, Page, PageHeader, SearchBox, Select, Tabs, useCore, useOwners } from "../../../ui";
import { redirectTo, type SectionProps } from "../router";
import { AddDocumentsButton } from "./add-documents";
import { EntryList, SearchResults } from "./entries";
import { EntryDialog } from "./entry-dialog";
import { t } from "./i18n";
import { KIND_DISPLAYS } from "./kinds";

function CollectionView({ collection }: { collection: KnowledgeCollectionRef }) {
  const [query, setQuery] = useState("");
  const [dialogState, setDialogState] = useState<{ entry?: KnowledgeEntry }>();
  const { addLabel, searchLabel } = KIND_DISPLAYS[collection.kind];
  const onOpen = (entry: KnowledgeEntry) => setDialogState({ entry });
  return (
    <>
      <div class="row">
        <SearchBox label={searchLabel} value={query} onChange={setQuery} />
        {collection.kind === "document" ? (
          <AddDocumentsButton collection={collection} />
        ) : (
          <Button variant="primary" icon={Plus} onClick={() => setDialogState({})}>
            {addLabel}
          </Button>
        )}
      </div>
      {query.trim() ? (
        <SearchResults collection={collection} query={query} onOpen={onOpen} />
      ) : (
        <EntryList collection={collection} onOpen={onOpen} />
      )}
      {dialogState && (
        <EntryDialog collection={collection} entry={dialogState.entry} onClose={() => setDialogState(undefined)} />
      )}
    </>
  );
}

/** Route: `#/knowledge/NAMESPACE/KIND`, where the namespace is the id of the user, a workspace or a script. */
export default function KnowledgeSection({ path: [namespace = OWNER, requestedKind] }: SectionProps) {
  const { owners } = useOwners();
  const workspaces = useCore("workspaces.list", {}, ["workspaces"]).data ?? [];
  const kinds = Object.keys(KIND_DISPLAYS) as KnowledgeKind[];
  const kind = kinds.find((candidate) => candidate === requestedKind) ?? "document";
  const namespaceOptions = [
    ...owners.map(({ id, name }) => ({ value: id, label: name })),
    ...workspaces.map(({ id, name }) => ({ value: id, label: t("knowledgeWorkspace", name) })),
  ];
  const memberWorkspace = workspaces.find(({ members }) => namespace in members);
  return (
    <Page>
      <PageHeader title={t("knowledgeTitle")} description={t("knowledgeIntro")} />
      <Select
        label={t("knowledgeSpace")}
        hint={memberWorkspace && t("knowledgeAlsoShared", memberWorkspace.name)}
        value={namespace}
        options={namespaceOptions}
        onChange={(id) => redirectTo("knowledge", id, kind)}
      />
      <Tabs
        label={t("knowledgeKinds")}
        tabs={kinds.map((value) => ({ value, label: KIND_DISPLAYS[value].title }))}
        value={kind}
        onChange={(selectedKind) => redirectTo("knowledge", namespace, selectedKind)}
      >
        <CollectionView key={`${namespace}/${kind}`} collection={{ space: namespace, kind }} />
      </Tabs>
    </Page>
  );
}
