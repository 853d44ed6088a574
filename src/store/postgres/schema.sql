-- Run once in each replica set. docs/postgres-store.md explains the tables.
create schema if not exists orrery;

create table orrery.identity (
    format int8 not null,
    id int8 not null,
    cluster int8, -- The id of the first set.
    number int8
);
insert into orrery.identity
values (1, ('x' || left(md5(gen_random_uuid()::text), 15))::bit(60)::int8);

-- Partitions ------------------------------------------------------------------------------------

create table orrery.leases (
    storage_id int8 primary key,
    term int8 not null,
    holder int8 not null,
    claim int8 not null,
    version int8 not null default 0,
    settled int8 not null default 0, -- The newest version known to be acknowledged.
    horizon int8 not null default 0, -- The oldest version that can be read.
    state text not null default 'live' check (state in ('live', 'erasing', 'erased'))
) with (fillfactor = 20);

-- An index entry cannot hold a long key, so it holds the key's head and a digest.
create function orrery.head(key bytea) returns bytea immutable language sql
return substr(key, 1, 2048);

create function orrery.digest(key bytea) returns bytea immutable language sql
return case when length(key) > 2048 then sha256(key) else '' end;

create function orrery.never() returns int8 immutable language sql
return 9223372036854775807;

-- A row is part of the versions from `born` up to, but not including, `died`.
create table orrery.rows (
    storage_id int8 not null,
    born int8 not null,
    died int8 not null default orrery.never(),
    key bytea not null,
    value bytea compression lz4 not null
) with (autovacuum_vacuum_scale_factor = 0.05);
create index rows_by_key on orrery.rows (storage_id, orrery.head(key), orrery.digest(key), born, died);
create index rows_by_death on orrery.rows (storage_id, died) where died < orrery.never();

-- The key's latest row as of a version, dead or not. One probe, however many came before it.
create function orrery.latest(storage int8, wanted bytea, at int8)
returns table (place tid, died int8, value bytea) stable language sql as $$
    select ctid, died, value from orrery.rows
    where storage_id = storage and orrery.head(key) = orrery.head(wanted)
        and orrery.digest(key) = orrery.digest(wanted) and born <= at
    order by born desc limit 1
$$;

create function orrery.span(storage int8, low bytea, high bytea, at int8)
returns table (place tid, key bytea, value bytea) stable language sql as $$
    select ctid, key, value from orrery.rows
    where storage_id = storage and orrery.head(key) between orrery.head(low) and orrery.head(high)
        and key >= low and key < high and born <= at and died > at
$$;

-- One row if this server can show that version, and otherwise none.
create function orrery.readable(storage int8, claimed int8, at int8)
returns setof int8 stable language sql as $$
    select version from orrery.leases
    where storage_id = storage and claim = claimed and at between horizon and version
        and state = 'live'
$$;

-- Ends the rows in the dropped spans and those of `keys`, then adds the values that are not null.
create function orrery.apply(
    storage int8, claimed int8, base int8, next int8,
    lows bytea[], highs bytea[], keys bytea[], vals bytea[]
) returns bool language plpgsql as $$
begin
    update orrery.leases set version = next, settled = base
    where storage_id = storage and claim = claimed and version = base and state = 'live';
    if not found or next = base then
        return found;
    end if;
    for i in 1 .. cardinality(lows) loop
        update orrery.rows set died = next
        where ctid = any (array(select place from orrery.span(storage, lows[i], highs[i], base)));
    end loop;
    update orrery.rows set died = next
    where ctid = any (array(
        select old.place from unnest(keys) edit (key), orrery.latest(storage, edit.key, base) old
        where old.died > next));
    insert into orrery.rows (storage_id, born, key, value)
    select storage, next, edit.key, edit.value from unnest(keys, vals) edit (key, value)
    where edit.value is not null;
    return true;
end $$;

-- Returns how many dead rows it deleted. The lease comes last, so that commits do not wait.
create function orrery.tidy(
    storage int8, claimed int8, acknowledged int8, swept int8, oldest int8, step int8
) returns int8 language plpgsql as $$
declare
    deleted int8;
begin
    if not exists (select from orrery.readable(storage, claimed, acknowledged)) then
        return null;
    end if;
    delete from orrery.rows where ctid = any (array(
        select ctid from orrery.rows
        where storage_id = storage and died > swept and died <= oldest and died < orrery.never()
        order by died limit step));
    get diagnostics deleted = row_count;
    update orrery.leases
    set settled = greatest(settled, acknowledged), horizon = greatest(horizon, oldest)
    where storage_id = storage;
    return deleted;
end $$;

-- Deletes some rows from `low` on. Returns where to go on from, or null when none are left.
create function orrery.erase(storage int8, low bytea, step int8)
returns bytea language plpgsql as $$
declare
    reached bytea;
begin
    insert into orrery.leases as lease (storage_id, term, holder, claim, state)
    values (storage, 0, 0, 0, 'erasing')
    on conflict (storage_id) do update set state = 'erasing';
    with gone as (
        delete from orrery.rows where ctid = any (array(
            select ctid from orrery.rows where storage_id = storage and orrery.head(key) >= low
            order by orrery.head(key) limit step))
        returning orrery.head(key) as head)
    select head into reached from gone order by head desc limit 1;
    if reached is null then
        update orrery.leases set state = 'erased' where storage_id = storage;
    end if;
    return reached;
end $$;

-- The registry, which only the first set uses ----------------------------------------------------

create table orrery.sets (id int8 primary key, number int8 not null unique);
create table orrery.catalog (key bytea primary key, value bytea compression lz4 not null);
create table orrery.roster (id int8 primary key, beats int8 not null, card bytea not null)
with (fillfactor = 20);
create table orrery.counters (name text primary key, value int8 not null);
insert into orrery.counters values ('catalog', 0), ('members', 0), ('numbers', 0);

-- A transaction that logs nothing does not wait for the standbys. After this it does.
create function orrery.await_quorum() returns bool language sql
return pg_logical_emit_message(true, 'orrery', '') is not null;

create function orrery.enroll(newcomer int8) returns int8 language plpgsql as $$
begin
    lock table orrery.sets;
    insert into orrery.sets select newcomer, count(*) + 1 from orrery.sets on conflict do nothing;
    perform orrery.await_quorum();
    return (select number from orrery.sets where id = newcomer);
end $$;

create function orrery.amend(base int8, keys bytea[], vals bytea[])
returns bool language plpgsql as $$
begin
    update orrery.counters set value = base + 1 where name = 'catalog' and value = base;
    if not found then
        return false;
    end if;
    delete from orrery.catalog where key = any (keys);
    insert into orrery.catalog
    select * from unnest(keys, vals) edit (key, value) where edit.value is not null;
    return true;
end $$;

create function orrery.beat(member int8)
returns table (catalog_version int8, id int8, beats int8, card bytea) language plpgsql as $$
begin
    update orrery.roster r set beats = r.beats + 1 where r.id = member;
    if not found then
        perform orrery.await_quorum();
    end if;
    return query
    select c.value, r.id, r.beats, r.card from orrery.counters c left join orrery.roster r on true
    where c.name = 'catalog' order by r.id;
end $$;
