import { Check, Hand, Languages } from "lucide-preact";
import { useEffect } from "preact/hooks";
import hello from "../../../../../userscripts/hello.user.js" with { type: "text" };
import translate from "../../../../../userscripts/translate.user.js" with { type: "text" };
import { core } from "../../../protocol/page";
import { AsyncContent, Badge, Button, List, ListRow, useAsync } from "../../../ui";
import { t } from "./i18n";
import { SetupStep } from "./step";

const helloHint = (
  <>
    {t("welcomeHelloHint")}{" "}
    <a href="https://example.com/" target="_blank" rel="noreferrer">
      example.com
    </a>
  </>
);

const EXAMPLES = [
  { source: translate, icon: Languages, title: t("welcomeTranslate"), description: t("welcomeTranslateHint") },
  { source: hello, icon: Hand, title: t("welcomeHello"), description: helloHint },
];

async function listInstalledExamples(): Promise<string[]> {
  const reviewScript = (source: string) => core.call("scripts.review", { source, id: null }, { repeat: true });
  const reviews = await Promise.all(EXAMPLES.map(({ source }) => reviewScript(source)));
  return EXAMPLES.filter((_, index) => reviews[index]?.installed).map(({ source }) => source);
}

export function ExamplesStep({ stepNumber }: { stepNumber: number }) {
  const installedSources = useAsync(listInstalledExamples, []);
  useEffect(() => core.watch("scripts", installedSources.refresh), [installedSources.refresh]);
  const isInstalled = (source: string) => installedSources.data?.includes(source);

  async function installExample(source: string) {
    await core.call("scripts.install", { source });
    await installedSources.refresh();
  }

  const renderAction = (source: string, title: string) =>
    isInstalled(source) ? (
      <Badge tone="success" icon={Check}>
        {t("welcomeInstalled")}
      </Badge>
    ) : (
      <Button small aria-label={t("welcomeInstallNamed", title)} onClick={() => installExample(source)}>
        {t("welcomeInstall")}
      </Button>
    );

  return (
    <SetupStep
      stepNumber={stepNumber}
      title={t("welcomeExamples")}
      description={t("welcomeExamplesHint")}
      isComplete={EXAMPLES.some(({ source }) => isInstalled(source))}
    >
      <AsyncContent resource={installedSources}>
        {() => (
          <List>
            {EXAMPLES.map(({ source, ...row }) => (
              <ListRow key={row.title} {...row} actions={renderAction(source, row.title)} />
            ))}
          </List>
        )}
      </AsyncContent>
    </SetupStep>
  );
}
