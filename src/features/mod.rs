//! The product's features. Each directory holds one feature's logic, tables, routes and tools.

pub mod audit_log;
pub mod authoring;
pub mod builtin_tools;
pub mod chat;
pub mod files;
pub mod gm;
pub mod inspector;
pub mod installer;
pub mod knowledge;
pub mod masking;
pub mod mcp;
pub mod models;
pub mod network;
pub mod permissions;
pub mod registration;
pub mod script_errors;
pub mod scripts;
pub mod skills;
pub mod tabs;
pub mod tasks;
pub mod tools;
pub mod undo;
pub mod usage;
pub mod values;
pub mod web;
pub mod workspaces;
