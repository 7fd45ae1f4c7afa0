//! The safe API, as a Rust host uses it.

#![cfg(feature = "core")]

use coweave_lua::{Error, Function, Lua, Part, Quota, Result, Value, coweave};
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

fn load(lua: &Lua, source: &str) -> Function {
    lua.load("test", format!("local cw = require 'coweave' {source}"))
        .unwrap()
}

fn run(lua: &Lua, source: &str) -> Result<Vec<Value>> {
    coweave::run(|| Ok(load(lua, source).call(&[])))?
}

fn with_nap() -> Lua {
    let lua = Lua::new().unwrap();
    lua.register("nap", |_, arguments| {
        coweave::sleep(Duration::from_secs_f64(arguments[0].as_f64().unwrap()))?;
        Ok(vec!["rested".into()])
    })
    .unwrap();
    lua
}

#[test]
fn values_of_every_kind_go_in_and_come_back() {
    let lua = Lua::new().unwrap();
    let mut values = run(&lua, "return cw.channel(), print, {}").unwrap();
    values.extend([
        Value::Nil,
        true.into(),
        7.into(),
        2.5.into(),
        b"\xff\0"[..].into(),
    ]);
    values.extend((0..500).map(Value::from));
    assert_eq!(load(&lua, "return ...").call(&values).unwrap(), values);
}

#[test]
fn tables_are_shared_with_the_script() {
    let lua = Lua::new().unwrap();
    let table = lua.table().unwrap();
    table.set(1, "one").unwrap();
    load(&lua, "local t = ... t.copy = t[1]")
        .call(&[table.clone().into()])
        .unwrap();
    assert_eq!(table.get("copy").unwrap(), "one".into());
    assert_eq!(table.length().unwrap(), 1);
    assert_eq!(
        table.pairs().unwrap(),
        [(1.into(), "one".into()), ("copy".into(), "one".into())]
    );
    assert!(table.set(Value::Nil, 1).is_err());
}

#[test]
fn interleaved_handlers_each_get_their_own_results() {
    let lua = with_nap();
    let (handler, finished) = (
        load(&lua, "nap(0.001) cw.pause() return 2 * ..."),
        Cell::new(0),
    );
    let check = |n: i32| {
        assert_eq!(handler.call(&[n.into()])?, [Value::from(2 * n)]);
        finished.set(finished.get() + 1);
        Ok(())
    };
    let check = &check;
    coweave::run(|| {
        coweave::group(|group| (0..50).try_for_each(|n| group.spawn(move || check(n))))
    })
    .unwrap();
    assert_eq!(finished.get(), 50);
}

#[test]
fn an_error_keeps_its_value_and_traceback_through_a_callback() {
    let lua = Lua::new().unwrap();
    lua.register("call", |_, arguments| match &arguments[0] {
        Value::Function(function) => function.call(&[]),
        _ => Err(Error::new("not a function")),
    })
    .unwrap();
    let source = "function origin() error({status = 404}) end call(function() origin() end)";
    let Err(Error::Lua(error)) = run(&lua, source) else {
        panic!("no Lua error")
    };
    let Value::Table(table) = error.value() else {
        panic!("not a table")
    };
    assert_eq!(table.get("status").unwrap(), 404.into());
    assert!(error.to_string().contains("'origin'"), "{error}");
    assert_eq!(
        run(&lua, "return pcall(call, 1)").unwrap(),
        [false.into(), "not a function".into()]
    );
}

#[test]
fn cancellation_crosses_in_both_directions() {
    let lua = with_nap();
    assert_eq!(
        run(&lua, "return cw.timeout(0.001, nap, 1e6)").unwrap(),
        [false.into()]
    );
    let handler = load(&lua, "while true do pcall(nap, 1e6) end");
    let outcome = coweave::run(|| {
        coweave::timeout(Duration::from_millis(5), || {
            Ok(handler
                .call(&[])
                .inspect_err(|error| assert!(error.is_cancelled()))?)
        })
    });
    assert_eq!(outcome, Err(coweave::Error::TIMEDOUT));
}

#[test]
fn a_failed_wait_is_a_result_and_a_panic_is_an_error() {
    let lua = with_nap();
    lua.register("closed", |_, _| Err(coweave::Error::CLOSED.into()))
        .unwrap();
    assert_eq!(
        run(&lua, "return select(3, closed()) == cw.ECLOSED").unwrap(),
        [true.into()]
    );
    assert!(
        run(&lua, "nap()")
            .unwrap_err()
            .to_string()
            .contains("panicked: index out of bounds")
    );
}

#[test]
fn a_syntax_error_names_its_place() {
    let error = Lua::new()
        .unwrap()
        .load("broken.lua", "\nreturn return")
        .unwrap_err();
    assert!(error.to_string().starts_with("broken.lua:2:"), "{error}");
}

#[test]
fn the_budget_stops_a_spin() {
    let lua = Lua::new().unwrap();
    lua.set_budget(Some(Duration::from_millis(10))).unwrap();
    assert!(
        run(&lua, "while true do end")
            .unwrap_err()
            .to_string()
            .contains("CPU budget")
    );
}

#[test]
fn a_value_is_of_use_only_in_its_own_open_state() {
    let (one, other) = (Lua::new().unwrap(), Lua::new().unwrap());
    let table = one.table().unwrap();
    let error = other
        .globals()
        .unwrap()
        .set("stolen", table.clone())
        .unwrap_err();
    assert!(error.to_string().contains("another Lua state"));
    drop(one);
    assert!(matches!(table.get(1), Err(Error::Closed)));
}

#[test]
fn dropping_the_state_ends_its_background_tasks() {
    coweave::run(|| {
        let lua = Lua::new()?;
        let alive = Rc::new(());
        let held = alive.clone();
        lua.register("hold", move |_, _| {
            Ok(vec![(Rc::strong_count(&held) as i64).into()])
        })?;
        load(
            &lua,
            "cw.spawn(cw.shield, math.huge, cw.sleep, 1e6) cw.pause()",
        )
        .call(&[])?;
        drop(lua);
        assert_eq!(Rc::strong_count(&alive), 1);
        Ok(())
    })
    .unwrap();
}

#[test]
fn dropping_the_state_closes_its_handles_and_ends_a_condition_wait() {
    let lua = with_nap();
    coweave::run(move || {
        // This task still holds the mutex when it drops the state.
        let source = r#"
            local mutex, condition = cw.mutex(), cw.condition()
            cw.spawn(mutex.with, mutex, condition.wait, condition, mutex)
            cw.pause()
            mutex:lock()
            local path = os.tmpname()
            os.remove(path)
            listener = assert(cw.unix_listen(path))
            return path
        "#;
        let results = load(&lua, source).call(&[])?;
        let path = PathBuf::from(results[0].as_str().unwrap());
        assert!(path.exists());
        drop(lua);
        assert!(!path.exists());
        Ok(())
    })
    .unwrap();
}

/// Returns a path that exists until `lua_close` has run the state's finalizers.
fn until_freed(lua: &Lua) -> PathBuf {
    let source = "local path = os.tmpname()
        local function remove() os.remove(path) end
        kept = newproxy and newproxy(true) or setmetatable({}, {__gc = remove})
        getmetatable(kept).__gc = remove
        return path";
    load(lua, source).call(&[]).unwrap()[0]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn a_callback_that_waits_in_the_background_does_not_keep_the_state_open() {
    let lua = with_nap();
    let path = until_freed(&lua);
    coweave::run(|| {
        let source = "cw.spawn(function() while true do pcall(nap, 1e6) end end) cw.pause()";
        load(&lua, source).call(&[])?;
        drop(lua);
        coweave::pause()?;
        assert!(!path.exists());
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_call_under_way_finishes_after_the_state_is_dropped() {
    let lua = with_nap();
    let (path, handler) = (until_freed(&lua), load(&lua, "nap(0) return nap(0)"));
    coweave::run(|| {
        coweave::spawn(move || {
            drop(lua);
            Ok(())
        })?;
        assert_eq!(handler.call(&[])?, ["rested".into()]);
        assert!(!path.exists());
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_callback_may_drop_the_last_handle_on_its_own_state() {
    let lua = Lua::new().unwrap();
    let path = until_freed(&lua);
    let home = RefCell::new(Some(lua.clone()));
    lua.register("drop", move |_, _| Ok(vec![home.take().is_some().into()]))
        .unwrap();
    coweave::run(move || {
        load(
            &lua,
            "cw.spawn(function() while true do pcall(drop) end end)",
        )
        .call(&[])?;
        drop(lua);
        coweave::pause()
    })
    .unwrap();
    assert!(!path.exists());
}

#[test]
fn the_error_hook_may_drop_the_state_from_inside_a_finalizer() {
    let lua = Lua::new().unwrap();
    let path = until_freed(&lua);
    let source = "cw.spawn(function()
        cw.group(function(g) g:spawn(function() g:start(error, 'unheard') end) end)
        while true do cw.channel() end
    end)";
    let home = RefCell::new(Some(lua.clone()));
    coweave::set_error_hook(move |_, _| drop(home.take()));
    coweave::run(move || {
        load(&lua, source).call(&[])?;
        drop(lua);
        while path.exists() {
            coweave::pause()?;
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_scripts_code_never_runs_on_the_small_stack_of_its_caller() {
    let source = "local function nest(n)
            return n == 0 and 'deep' or (('x'):gsub('x', function() return nest(n - 1) end))
        end
        local function deep() return nest(80) end
        kept = newproxy and newproxy(true) or setmetatable({}, {__gc = deep})
        getmetatable(kept).__gc = deep
        error(setmetatable({}, {__tostring = deep}))";
    let small = std::thread::Builder::new().stack_size(64 * 1024);
    let thread = small.spawn(move || {
        let lua = Lua::new().unwrap();
        assert!(lua.load("nested", "f(function() ".repeat(1000)).is_err());
        load(&lua, source).call(&[]).unwrap_err().to_string()
    });
    assert!(thread.unwrap().join().unwrap().starts_with("deep"));
}

#[test]
fn a_callback_renews_the_budget_only_by_waiting() {
    let lua = with_nap();
    lua.register("quick", |_, _| Ok(vec![])).unwrap();
    lua.set_budget(Some(Duration::from_millis(10))).unwrap();
    let repeat = |call, seconds| {
        let source = format!("local t = os.clock() repeat {call} until os.clock() - t > {seconds}");
        run(&lua, &source)
    };
    repeat("nap(0)", 0.1).unwrap();
    let error = repeat("quick()", 20.0).unwrap_err();
    assert!(error.to_string().contains("CPU budget"), "{error}");
}

#[cfg(feature = "luajit")]
#[test]
fn the_hidden_ffi_outlasts_a_collection() {
    let source = r#"
        for _ = 1, 4 do collectgarbage() end
        local litter = {}
        for i = 1, 10000 do litter[i] = {i, tostring(i), x = i} end
        assert(tostring(load("return 1LL + 2LL")()) == "3LL")
    "#;
    run(&Lua::new().unwrap(), source).unwrap();
}

#[test]
fn a_script_cannot_reach_what_corrupts_memory() {
    let lua = with_nap();
    let source = r#"
        assert(not debug.sethook and not require("debug").sethook and not package.loadlib)
        assert(not rawget(cw, "cooperate"))
        package.loaded.coweave = nil
        assert(require("coweave").sleep and not rawget(require "coweave", "cooperate"))
        load("return 1LL")
        assert(not pcall(require, "ffi") and not (jit and jit.attach))
        local binary, path = string.dump(function() end), os.tmpname()
        local function write(text) cw.with(io.open(path, "wb"), function(f) f:write(text) end) end
        package.path = path
        write(binary)
        assert(not load(binary) and not loadfile(path) and not pcall(require, "module"))
        write([[#!]] .. "\nreturn 42")
        assert(dofile(path) == 42 and require "module" == 42 and load("return 42")() == 42)
        os.remove(path)
        return binary
    "#;
    let [Value::String(binary)] = &run(&lua, source).unwrap()[..] else {
        panic!("no chunk")
    };
    assert!(lua.load("binary", binary).is_err());
}

#[test]
fn a_script_shares_a_channel_of_bytes_with_its_host() {
    let lua = Lua::new().unwrap();
    let channel = coweave::Channel::new(1).unwrap();
    channel.try_send(*b"ab").unwrap();
    let handle = lua.channel(&channel).unwrap();
    let reverse = load(&lua, "local items = ... items:send(items:recv():reverse())");
    coweave::run(|| Ok(reverse.call(&[handle])?)).unwrap();
    drop((reverse, lua));
    assert_eq!(channel.try_recv(), Ok(*b"ba"));
    assert_eq!(channel.try_recv(), Err(coweave::Error::WOULDBLOCK));
}

#[test]
fn an_error_that_becomes_a_bare_code_is_reported_unless_it_was_seen() {
    let reports = Rc::new(RefCell::new(Vec::new()));
    let kept = reports.clone();
    coweave::set_error_hook(move |_, message| kept.borrow_mut().push(message.to_owned()));
    let lua = Lua::new().unwrap();
    let failing = load(&lua, "error('boom')");

    let seen = failing.call(&[]).unwrap_err();
    assert!(seen.to_string().contains("boom"));
    assert_eq!(coweave::Error::from(seen), coweave::Error::LUA);
    assert!(reports.borrow().is_empty());

    assert_eq!(
        coweave::run(|| Ok(failing.call(&[])?)),
        Err(coweave::Error::LUA)
    );
    assert!(matches!(&reports.borrow()[..], [only] if only.contains("boom")));
}

#[test]
fn a_file_that_cannot_be_read_is_no_empty_script() {
    let error = run(&Lua::new().unwrap(), "dofile('/')").unwrap_err();
    let reason = if cfg!(windows) {
        "Permission denied"
    } else {
        "Is a directory"
    };
    assert!(error.to_string().contains(reason), "{error}");
}

#[test]
fn a_host_picks_the_parts_and_sets_quotas() {
    let lua = Lua::new().unwrap();
    lua.set_parts(&[Part::Files]);
    lua.set_quota(Quota::Tasks, Some(0));
    let refusal = |source| run(&lua, source).unwrap_err().to_string();
    assert!(refusal("cw.listen()").contains("does not allow the part 'network'"));
    assert!(refusal("cw.spawn(print)").contains("quota of 0 tasks"));
    run(&lua, "kept = assert(cw.open('Cargo.toml'))").unwrap();
    assert_eq!(lua.quota_used(Quota::Descriptors), 1);
}

#[test]
fn a_shield_ends_at_the_hosts_limit() {
    let lua = Lua::new().unwrap();
    lua.set_shield_limit(Some(Duration::from_millis(1)));
    let script = "cw.spawn(function() finished = cw.shield(100, cw.sleep, 60) end)";
    run(&lua, script).unwrap();
    assert_eq!(run(&lua, "return finished").unwrap(), [Value::Nil]);
}
