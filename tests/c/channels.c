/* Channels. */
#include "support.h"
#include <errno.h>

static cw_chan *chan;

static int receive(void) {
    int item;
    OK(cw_chan_recv(chan, &item));
    return item;
}

static int send_thousand(void *arg) {
    for (int i = 0; i < 1000; i++)
        OK(cw_chan_send(chan, &i));
    return cw_chan_close(chan) | !!arg;
}

TASK_TEST(items_arrive_in_order_at_any_capacity_and_drain_after_close) {
    for (size_t capacity = 0; capacity < 2000; capacity = capacity * 3 + 1) {
        int item = 0;
        chan = int_channel(capacity);
        OK(cw_spawn(NULL, send_thousand, NULL, NULL));
        for (int i = 0; i < 1000; i++)
            EQUAL(receive(), i);
        EQUAL(cw_chan_recv(chan, &item), CW_ECLOSED);
        EQUAL(cw_chan_send(chan, &item), CW_ECLOSED);
        OK(cw_chan_destroy(chan));
    }
}

TASK_TEST(items_may_have_any_size) {
    char sent[] = "thirteen byte", got[sizeof sent] = "";
    OK(cw_chan_create(&chan, 13, 2));
    OK(cw_chan_send(chan, sent));
    EQUAL(cw_chan_recv(chan, NULL), CW_EINVAL);
    OK(cw_chan_recv(chan, got));
    OK(strcmp(sent, got));
    OK(cw_chan_destroy(chan));

    OK(cw_chan_create(&chan, 0, SIZE_MAX));
    OK(cw_chan_send(chan, NULL));
    OK(cw_chan_recv(chan, NULL));
    OK(cw_chan_destroy(chan));
}

TEST(absurd_sizes_are_refused) {
    EQUAL(cw_chan_create(&chan, SIZE_MAX / 2, 3), CW_EINVAL);
    EQUAL(cw_chan_create(&chan, SIZE_MAX, 0), CW_EINVAL);
    EQUAL(cw_chan_create(NULL, 1, 1), CW_EINVAL);
    EQUAL(cw_chan_create(&chan, 1 << 30, 1 << 30), sizeof(size_t) == 8 ? -ENOMEM : CW_EINVAL);
}

TEST(calls_that_do_not_wait_need_no_task) {
    int item = 4;
    chan = int_channel(1);
    EQUAL(cw_chan_try_recv(chan, &item), CW_EWOULDBLOCK);
    OK(cw_chan_try_send(chan, &item));
    EQUAL(cw_chan_try_send(chan, &item), CW_EWOULDBLOCK);
    EQUAL(cw_chan_recv(chan, &item), CW_ENOTASK);
    OK(cw_chan_close(chan));
    OK(cw_chan_try_recv(chan, &item));
    EQUAL(cw_chan_try_recv(chan, &item), CW_ECLOSED);
    OK(cw_chan_destroy(chan));
}

static int send_letter(void *letter) {
    int item = *(char *)letter;
    return cw_chan_send(chan, &item);
}

static int receive_letter(void *expected) {
    EQUAL(receive(), *(char *)expected);
    return 0;
}

TASK_TEST(waiters_are_served_first_come_first_served) {
    static char letters[] = "abcd";
    cw_group *group = open_group(0, 0);
    chan = int_channel(1);
    for (int i = 0; i < 4; i++)
        OK(cw_spawn(group, send_letter, &letters[i], NULL));
    OK(cw_pause());
    for (int i = 0; i < 4; i++)
        OK(receive_letter(&letters[i]));
    for (int i = 0; i < 4; i++)
        OK(cw_spawn(group, receive_letter, &letters[i], NULL));
    OK(cw_pause());
    for (int i = 0; i < 4; i++)
        OK(send_letter(&letters[i]));
    OK(cw_group_join(group));
    OK(cw_chan_destroy(chan));
}

static int receive_expecting(void *status) {
    int item;
    EQUAL(cw_chan_recv(chan, &item), (intptr_t)status);
    note('r');
    return 0;
}

static int send_expecting(void *status) {
    EQUAL(send_letter("x"), (intptr_t)status);
    note('s');
    return 0;
}

static cw_group *park(cw_task_fn waiter, intptr_t status) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, waiter, (void *)status, NULL));
    OK(cw_pause());
    return group;
}

TASK_TEST(cancelled_waits_neither_take_nor_give_an_item) {
    int item = 1;
    chan = int_channel(1);
    cw_group *group = park(receive_expecting, CW_ECANCELED);
    OK(cw_group_cancel(group));
    OK(cw_chan_try_send(chan, &item));
    OK(cw_group_join(group));

    group = park(send_expecting, CW_ECANCELED);
    OK(cw_group_cancel(group));
    OK(cw_chan_try_recv(chan, &item));
    OK(cw_group_join(group));
    EQUAL(item, 1);
    EQUAL(cw_chan_try_recv(chan, &item), CW_EWOULDBLOCK);
    OK(cw_chan_destroy(chan));
}

TASK_TEST(a_wait_that_has_won_its_item_keeps_it_despite_cancellation_and_destruction) {
    int item = 1;
    chan = int_channel(0);
    cw_group *group = park(receive_expecting, 0);
    OK(cw_chan_try_send(chan, &item));
    OK(cw_group_cancel(group));
    OK(cw_chan_destroy(chan));
    OK(cw_group_join(group));
    HAPPENED("r");
}

TASK_TEST(destroying_a_channel_wakes_its_waiters) {
    cw_task_fn waiters[] = {receive_expecting, send_expecting};
    for (int i = 0; i < 2; i++) {
        chan = int_channel(0);
        cw_group *group = park(waiters[i], CW_ECLOSED);
        OK(cw_chan_destroy(chan));
        OK(cw_group_join(group));
    }
    HAPPENED("rs");
}
