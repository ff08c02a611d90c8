// The background worker's entry point. Listeners are added synchronously, or the event that starts the worker would be
// lost.
import { forwardEvents } from "./events";
import { acceptPorts } from "./ports";
import { acceptSkillClicks } from "./skill-menu";
import { abortWritesOnCrash } from "./transactions";

acceptPorts();
forwardEvents();
acceptSkillClicks();
abortWritesOnCrash();
