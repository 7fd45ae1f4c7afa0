/* Channels between threads. */
#include "cores.h"

static cw_thread_chan *chan;

static void create(size_t item_size, size_t capacity) {
    OK(cw_thread_chan_create(&chan, item_size, capacity));
}

enum { PEERS = 3, EACH = 300 };

/* On the heap, so that the tools see an item that is lost, doubled or handed over too early. */
struct parcel {
    int sender, number;
};
static int received[PEERS][EACH];

/* Has some of the waits cut short, at times that differ from run to run. */
static int hurriedly(int (*call)(void *), void *item, unsigned *seed) {
    int status;
    do {
        int64_t timeout = rand_r(seed) % 4 ? CW_FOREVER : rand_r(seed) % 30000;
        cw_scope *scope = enter_scope(timeout, 0);
        status = call(item);
        cw_scope_exit(scope);
    } while (status == CW_ECANCELED);
    return status;
}

static int send_one(void *item) {
    return cw_thread_chan_send(chan, item);
}

static int receive_one(void *item) {
    return cw_thread_chan_recv(chan, item);
}

static int send_parcels(void *sender) {
    unsigned seed = (unsigned)(uintptr_t)sender;
    for (int i = 0; i < EACH; i++) {
        struct parcel *parcel = malloc(sizeof *parcel);
        *parcel = (struct parcel){(int)(uintptr_t)sender, i};
        OK(hurriedly(send_one, &parcel, &seed));
    }
    return 0;
}

static int receive_parcels(void *receiver) {
    unsigned seed = 100 + (unsigned)(uintptr_t)receiver;
    int next[PEERS] = {0}, status;
    for (struct parcel *parcel; (status = hurriedly(receive_one, &parcel, &seed)) == 0;) {
        CHECK(parcel->number >= next[parcel->sender]);
        next[parcel->sender] = parcel->number + 1;
        received[parcel->sender][parcel->number]++;
        free(parcel);
    }
    return status == CW_ECLOSED ? 0 : status;
}

TASK_TEST(every_item_arrives_once_and_in_order_although_waits_are_cancelled) {
    cw_loop_pool *pool = start_pool(PEERS);
    for (size_t capacity = 0; capacity < 20; capacity = capacity * 3 + 1) {
        memset(received, 0, sizeof received);
        create(sizeof(struct parcel *), capacity);
        cw_parallel *receivers = open_parallel(pool, 0, 0), *senders = open_parallel(pool, 0, 0);
        for (uintptr_t i = 0; i < PEERS; i++) {
            spawn_at(receivers, (int)i, receive_parcels, (void *)i);
            spawn_at(senders, (int)i, send_parcels, (void *)i);
        }
        OK(cw_parallel_join(senders));
        OK(cw_thread_chan_close(chan));
        OK(cw_parallel_join(receivers));
        OK(cw_thread_chan_destroy(chan));
        for (int i = 0; i < PEERS * EACH; i++)
            EQUAL(received[i / EACH][i % EACH], 1);
    }
    OK(cw_loop_pool_destroy(pool));
}

TASK_TEST(it_holds_its_capacity_and_a_cancelled_wait_has_no_effect) {
    char item[3];
    create(3, 2);
    for (int round = 0; round < 4; round++) {
        TIMES_OUT(cw_thread_chan_recv(chan, item));
        OK(cw_thread_chan_send(chan, "ab"));
        OK(cw_thread_chan_try_send(chan, "cd"));
        EQUAL(cw_thread_chan_try_send(chan, "no"), CW_EWOULDBLOCK);
        TIMES_OUT(cw_thread_chan_send(chan, "no"));
        OK(cw_thread_chan_recv(chan, item));
        OK(strcmp(item, "ab"));
        OK(cw_thread_chan_try_recv(chan, item));
        OK(strcmp(item, "cd"));
        EQUAL(cw_thread_chan_try_recv(chan, item), CW_EWOULDBLOCK);
    }
    OK(cw_thread_chan_destroy(chan));
}

static int receive_and_note(void *name) {
    char item;
    int status = cw_thread_chan_recv(chan, &item);
    note(*(char *)name);
    note(status == 0 ? item : status == CW_ECLOSED ? '.' : '!');
    return 0;
}

TASK_TEST(waiters_are_served_in_order_and_no_one_overtakes) {
    char item;
    create(1, 4);
    cw_group *group = open_group(0, 0);
    for (const char *name = "abc"; *name; name++)
        OK(cw_spawn(group, receive_and_note, (void *)name, NULL));
    OK(cw_pause());
    OK(cw_thread_chan_send(chan, "1"));
    OK(cw_thread_chan_send(chan, "2"));
    EQUAL(cw_thread_chan_try_recv(chan, &item), CW_EWOULDBLOCK);
    OK(cw_thread_chan_close(chan));
    EQUAL(cw_thread_chan_send(chan, "3"), CW_ECLOSED);
    OK(cw_group_join(group));
    HAPPENED("a1b2c.");
    OK(cw_thread_chan_destroy(chan));
}

TASK_TEST(the_owner_of_a_closed_channel_can_take_what_a_waiter_has_not_come_for) {
    char item;
    create(1, 1);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, receive_and_note, "a", NULL));
    OK(cw_pause());
    OK(cw_thread_chan_try_send(chan, "1"));
    OK(cw_thread_chan_close(chan));
    OK(cw_thread_chan_try_recv(chan, &item));
    EQUAL(item, '1');
    EQUAL(cw_thread_chan_try_recv(chan, &item), CW_ECLOSED);
    OK(cw_thread_chan_destroy(chan));
    OK(cw_group_join(group));
    HAPPENED("a.");
}

TASK_TEST(a_cancelled_waiter_passes_its_turn_on) {
    create(1, 1);
    cw_group *patient = open_group(0, 0), *hasty = open_group(0, 0);
    OK(cw_spawn(hasty, receive_and_note, "a", NULL));
    OK(cw_spawn(patient, receive_and_note, "b", NULL));
    OK(cw_pause());
    OK(cw_group_cancel(hasty));
    OK(cw_thread_chan_try_send(chan, "1"));
    OK(cw_group_join(hasty));
    OK(cw_group_join(patient));
    HAPPENED("a!b1");
    OK(cw_thread_chan_destroy(chan));
}

TASK_TEST(without_capacity_a_send_succeeds_only_with_a_receiver) {
    create(1, 0);
    TIMES_OUT(cw_thread_chan_send(chan, "1"));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, receive_and_note, "a", NULL));
    OK(cw_pause());
    OK(cw_group_cancel(group));
    OK(cw_thread_chan_try_send(chan, "2"));
    EQUAL(cw_thread_chan_try_send(chan, "3"), CW_EWOULDBLOCK);
    OK(cw_group_join(group));
    HAPPENED("a2");
    OK(cw_thread_chan_destroy(chan));
}

static int receive_stackless(void *pt) {
    static int status;
    static char item;
    CW_PT_BEGIN((cw_pt *)pt);
    do {
        CW_PT_AWAIT((cw_pt *)pt, status, cw_thread_chan_recv(chan, &item));
        note(status == 0 ? item : status == CW_ECLOSED ? '.' : '!');
    } while (status == 0);
    CW_PT_END((cw_pt *)pt);
}

static void *send_without_a_loop(void *unused) {
    EQUAL(cw_thread_chan_send(chan, "0"), CW_ENOTASK);
    OK(cw_thread_chan_try_send(chan, "1"));
    return unused;
}

TASK_TEST(without_capacity_items_for_many_receivers_keep_their_order) {
    create(1, 0);
    cw_group *group = open_group(0, 0);
    for (const char *name = "abc"; *name; name++)
        OK(cw_spawn(group, receive_and_note, (void *)name, NULL));
    OK(cw_pause());
    OK(cw_thread_chan_try_send(chan, "1"));
    OK(cw_thread_chan_try_send(chan, "2"));
    OK(cw_thread_chan_try_send(chan, "3"));
    OK(cw_group_join(group));
    group = open_group(0, 0); /* These find the ring starting near its end. */
    for (const char *name = "defgh"; *name; name++)
        OK(cw_spawn(group, receive_and_note, (void *)name, NULL));
    OK(cw_pause());
    for (const char *item = "45678"; *item; item++)
        OK(cw_thread_chan_try_send(chan, item));
    OK(cw_group_join(group));
    HAPPENED("a1b2c3d4e5f6g7h8");
    OK(cw_thread_chan_destroy(chan));
}

TASK_TEST(a_protothread_hears_from_a_plain_thread_and_outlives_the_handle) {
    cw_pt pt = {0};
    create(1, 1);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn_pt(group, receive_stackless, &pt));
    OK(cw_pause());
    on_another_thread(send_without_a_loop, NULL);
    while (!*events)
        OK(cw_pause());
    OK(cw_thread_chan_destroy(chan));
    OK(cw_group_join(group));
    HAPPENED("1.");
}

TEST(bad_arguments_are_refused) {
    EQUAL(cw_thread_chan_create(NULL, 1, 1), CW_EINVAL);
    EQUAL(cw_thread_chan_create(&chan, SIZE_MAX, 2), CW_EINVAL);
    EQUAL(cw_thread_chan_try_send(NULL, "1"), CW_EINVAL);
    EQUAL(cw_thread_chan_destroy(NULL), CW_EINVAL);
    create(1, 1);
    EQUAL(cw_thread_chan_try_send(chan, NULL), CW_EINVAL);
    OK(cw_thread_chan_destroy(chan));
    create(0, 1);
    OK(cw_thread_chan_try_send(chan, NULL));
    OK(cw_thread_chan_try_recv(chan, NULL));
    OK(cw_thread_chan_destroy(chan));
}

enum { CROWD = 40 };
static int got[CROWD];

static int receive_number(void *number) {
    return cw_thread_chan_recv(chan, number);
}

TASK_TEST(the_order_holds_when_waiters_leave_from_anywhere_in_the_queue) {
    for (unsigned seed = 1; seed <= 20; seed++) {
        unsigned state = seed;
        cw_task *tasks[CROWD];
        int sent = 0, taken = 0, result;
        create(sizeof(int), 1);
        for (int i = 0; i < CROWD; i++)
            OK(cw_task_start(&tasks[i], NULL, receive_number, &got[i], NULL));
        OK(cw_pause());
        for (int step = 0; step < CROWD; step++) {
            int choice = rand_r(&state) % 8;
            if (choice < 3)
                OK(cw_task_cancel(tasks[rand_r(&state) % CROWD]));
            else if (choice < 7)
                sent += cw_thread_chan_try_send(chan, &sent) == 0;
            else
                OK(cw_pause());
        }
        OK(cw_thread_chan_close(chan));
        for (int i = 0; i < CROWD; i++) {
            OK(cw_task_join(tasks[i], &result));
            if (result == 0)
                EQUAL(got[i], taken++);
        }
        while (cw_thread_chan_try_recv(chan, &result) == 0)
            EQUAL(result, taken++);
        EQUAL(taken, sent);
        OK(cw_thread_chan_destroy(chan));
    }
}
