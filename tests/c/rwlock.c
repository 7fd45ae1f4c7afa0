/* The reader-writer lock. */
#include "waits.h"

static cw_rwlock *lock;

static int read_lock(waiter *w) {
    (void)w;
    return cw_rwlock_read(lock);
}

static int write_lock(waiter *w) {
    (void)w;
    return cw_rwlock_write(lock);
}

static void unlock(waiter *w) {
    (void)w;
    OK(cw_rwlock_unlock(lock));
}

/* A capital letter names a writer. */
static waiter named(char name) {
    return (waiter){.wait = name < 'a' ? write_lock : read_lock, .then = unlock, .name = name};
}

static void finish_unlocked(void) {
    OK(cw_rwlock_try_write(lock) || cw_rwlock_destroy(lock));
}

WAIT_TEST(requests_are_granted_in_order_and_neighbouring_readers_together) {
    OK(cw_rwlock_create(&lock) || cw_rwlock_read(lock));
    waiter all[] = {named('a'), named('B'), named('c'), named('d'), named('E'), named('f')};
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 6; i++)
        start_waiter(group, &all[i]);
    HAPPENED("a");
    OK(cw_rwlock_unlock(lock));
    EQUAL(cw_rwlock_try_read(lock), CW_EWOULDBLOCK);
    while (!all[2].done)
        OK(cw_pause());
    CHECK(all[3].done && !all[4].done);
    OK(cw_group_join(group));
    HAPPENED("aBcdEf");
    finish_unlocked();
}

static int ignore_cancellation(void *w) {
    cw_scope *shield = enter_scope(CW_FOREVER, CW_SHIELD);
    waiter_task(w);
    return cw_scope_exit(shield);
}

WAIT_TEST(a_cancelled_writer_lets_the_readers_behind_it_in) {
    OK(cw_rwlock_create(&lock) || cw_rwlock_read(lock));
    waiter writer = named('A'), reader = named('b');
    cw_group *group = open_group(0, 0);
    start_waiter(group, &writer);
    OK(cw_spawn(group, ignore_cancellation, &reader, NULL) || cw_pause());
    OK(cw_group_cancel(group) || cw_group_join(group));
    CHECK(writer.status == CW_ECANCELED && reader.status == 0);
    OK(cw_rwlock_unlock(lock));
    finish_unlocked();
}

WAIT_TEST(of_a_grant_and_a_cancellation_the_first_counts) {
    OK(cw_rwlock_create(&lock));
    for (int is_granted_first = 0; is_granted_first < 2; is_granted_first++) {
        waiter w = named('A');
        cw_group *group = open_group(0, 0);
        OK(cw_rwlock_write(lock));
        start_waiter(group, &w);
        OK(is_granted_first ? cw_rwlock_unlock(lock) || cw_group_cancel(group)
                            : cw_group_cancel(group) || cw_rwlock_unlock(lock));
        OK(cw_group_join(group));
        EQUAL(w.status, is_granted_first ? 0 : CW_ECANCELED);
    }
    finish_unlocked();
}

static int unlock_anothers(void *unused) {
    (void)unused;
    EQUAL(cw_rwlock_unlock(lock), CW_ESTATE);
    return 0;
}

WAIT_TEST(a_hold_is_its_tasks_and_ends_with_it) {
    OK(cw_rwlock_create(&lock) || cw_rwlock_read(lock));
    CHECK(cw_rwlock_read(lock) == CW_ESTATE && cw_rwlock_write(lock) == CW_ESTATE);
    catch_reports();
    cw_group *group = open_group(0, 0);
    waiter forgetful = {.wait = read_lock};
    start_waiter(group, &forgetful);
    OK(cw_spawn(group, unlock_anothers, NULL, NULL) || cw_group_join(group));
    CHECK(reports.count == 1 && strstr(reports.message, "ended holding an rwlock"));
    OK(cw_rwlock_unlock(lock));
    finish_unlocked();
}

WAIT_TEST(destroying_it_fails_the_waiters) {
    OK(cw_rwlock_create(&lock) || cw_rwlock_write(lock));
    waiter writer = named('A'), reader = named('b');
    cw_group *group = open_group(0, 0);
    start_waiter(group, &writer), start_waiter(group, &reader);
    OK(cw_rwlock_destroy(lock) || cw_group_join(group));
    CHECK(writer.status == CW_ECLOSED && reader.status == CW_ECLOSED);
}

TEST(it_can_be_taken_outside_any_task) {
    OK(cw_rwlock_create(&lock) || cw_rwlock_try_read(lock) || cw_rwlock_try_read(lock));
    EQUAL(cw_rwlock_try_write(lock), CW_EWOULDBLOCK);
    OK(cw_rwlock_unlock(lock) || cw_rwlock_unlock(lock));
    EQUAL(cw_rwlock_unlock(lock), CW_ESTATE);
    finish_unlocked();
}
