//! One store on several machines: real `serve` processes, and real PostgreSQL clusters that the tests start.

mod bounds;
mod connect;
mod contract;
mod faults;
mod group_commit;
mod like_psql;
mod links;
mod nginx;
mod offline;
mod over_mcp;
mod pooler;
mod postgres;
mod proxy;
mod search;
pub(crate) mod served;
mod tokens;
mod tunnels;
