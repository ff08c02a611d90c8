import {
  AllowUserScriptsButton,
  AsyncContent,
  getUserScriptsInstructions,
  Logo,
  Page,
  useCore,
  useScriptAccess,
} from "../../../ui";
import { ModelForm } from "../models/model-form";
import { buildHref } from "../router";
import { ExamplesStep } from "./examples";
import { FirstMessageStep } from "./first-message";
import { t } from "./i18n";
import { SetupStep } from "./step";
import "./welcome.css";

function UserScriptsStep() {
  const isAllowed = useScriptAccess();
  const instructions = isAllowed ? t("welcomeSwitchOn") : isAllowed === false && getUserScriptsInstructions();
  return (
    <SetupStep stepNumber={1} title={t("welcomeSwitch")} description={instructions} isComplete={isAllowed}>
      {isAllowed === false && (
        <div>
          <AllowUserScriptsButton variant="primary" />
        </div>
      )}
    </SetupStep>
  );
}

export default function WelcomeSection() {
  const presets = useCore("models.presets", {});
  const modelsResource = useCore("models.list", {}, ["models"]);
  const model = modelsResource.data?.models.find(({ id }) => id === modelsResource.data?.defaultId);
  const readyMessage = model && (
    <>
      {t("welcomeModelReady", model.name)} <a href={buildHref("models")}>{t("welcomeManageModels")}</a>
    </>
  );

  return (
    <Page width="narrow">
      <header class="welcome-header">
        <Logo size={56} />
        <div>
          <h1>{t("welcomeTitle")}</h1>
          <p class="muted">{t("welcomeIntro")}</p>
        </div>
      </header>
      <UserScriptsStep />
      <SetupStep
        stepNumber={2}
        title={t("welcomeModel")}
        description={readyMessage ?? t("welcomeModelHint")}
        isComplete={Boolean(model)}
      >
        {!model && (
          <AsyncContent resource={modelsResource}>
            {() => (
              <AsyncContent resource={presets}>
                {(presets) => <ModelForm presets={presets} testBeforeSave onSaved={modelsResource.refresh} />}
              </AsyncContent>
            )}
          </AsyncContent>
        )}
      </SetupStep>
      <FirstMessageStep stepNumber={3} hasModel={Boolean(model)} />
      <ExamplesStep stepNumber={4} />
    </Page>
  );
}
