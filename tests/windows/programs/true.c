/* Stands in for Unix's program of this name. */
int main(void) {
    return 0;
}
