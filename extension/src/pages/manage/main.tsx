import { mountPage } from "../../ui";
import { AppShell } from "./shell";

mountPage(<AppShell />);
